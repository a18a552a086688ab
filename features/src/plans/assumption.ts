import { checkTransition, type FeatureHandlers, type Transitions } from '#engine';
import type { Assumption, AssumptionMethods } from '#protocol';
import { assumptions, goals } from '#store';

const transitions: Transitions<Assumption['status']> = {
  open: ['confirmed', 'rejected'],
  confirmed: [],
  rejected: [],
};

export const assumptionHandlers: FeatureHandlers<AssumptionMethods> = {
  async 'assumption/create'(params, context) {
    const { goalId, text } = params;
    await goals.mustExist(context, goalId);
    const { id, ...stamp } = context.stamp(params);
    return assumptions.insert(context, {
      id,
      goalId,
      status: 'open',
      text,
      ...stamp,
      updatedAt: context.now,
    });
  },

  'assumption/read': ({ id }, context) => assumptions.read(context, id),

  async 'assumption/list'({ goalId, status, ...paging }, context) {
    await goals.mustExist(context, goalId);
    return assumptions.list(context, { goalId, status }, paging);
  },

  async 'assumption/set-status'({ id, status }, context) {
    const assumption = await assumptions.read(context, id);
    if (!checkTransition(assumptions.noun, assumption, status, transitions)) return assumption;
    return assumptions.update(context, assumption, { status, updatedAt: context.now });
  },
};
