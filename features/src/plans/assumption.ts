import { checkTransition, type FeatureHandlers, listOf, type Transitions } from '#engine';
import type { Assumption, AssumptionMethods } from '#protocol';
import { assumptions, goals } from '#store';

const transitions: Transitions<Assumption['status']> = {
  open: ['confirmed', 'rejected'],
  confirmed: [],
  rejected: [],
};

export const assumptionHandlers: FeatureHandlers<AssumptionMethods> = {
  async 'assumption/create'(params, context) {
    await goals.mustExist(context, params.goalId);
    return assumptions.create(context, { ...params, status: 'open' });
  },

  'assumption/read': ({ id }, context) => assumptions.read(context, id),

  'assumption/list': listOf(assumptions, { goalId: goals }),

  async 'assumption/set-status'({ id, status }, context) {
    const assumption = await assumptions.read(context, id);
    if (!checkTransition(assumptions.noun, assumption, status, transitions)) return assumption;
    return assumptions.update(context, assumption, { status, updatedAt: context.now });
  },
};
