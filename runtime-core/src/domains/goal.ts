import type { Goal, GoalMethods } from '#protocol';
import { goals, receipts, workspaces } from '#store';
import type { DomainHandlers } from '../context.ts';
import { workTopic } from '../execution/approvals.ts';
import { logChange } from '../session-log.ts';
import { checkTransition, type Transitions } from '../states.ts';

const transitions: Transitions<Goal['status']> = {
  active: ['paused', 'completed', 'failed', 'cancelled'],
  paused: ['active', 'completed', 'failed', 'cancelled'],
  completed: [],
  failed: [],
  cancelled: [],
};

export const goalHandlers: DomainHandlers<GoalMethods> = {
  async 'goal/create'(params, context) {
    await workspaces.mustExist(context, params.workspaceId);
    const { id, ...stamp } = context.stamp(params);
    return goals.insert(context, {
      id,
      status: 'active',
      title: params.title,
      description: params.description ?? null,
      workspaceId: params.workspaceId ?? null,
      autoEndToEnd: params.autoEndToEnd ?? false,
      source: null,
      ...stamp,
      updatedAt: context.now,
    });
  },

  'goal/read': ({ id }, context) => goals.read(context, id),

  async 'goal/list'({ workspaceId, status, ...paging }, context) {
    await workspaces.mustExist(context, workspaceId);
    return goals.list(context, { workspaceId, status }, paging);
  },

  async 'goal/set-status'({ id, status }, context) {
    const goal = await goals.read(context, id);
    if (!checkTransition(goals.noun, goal, status, transitions)) return goal;
    await logChange(
      context,
      'goal-status',
      { goalId: id },
      { goalId: id, status, previousStatus: goal.status },
    );
    context.tx.announce(workTopic(id));
    return goals.update(context, goal, { status, updatedAt: context.now });
  },

  async 'goal/delete'(params, context) {
    const goal = await goals.read(context, params.id);
    await goals.delete(context, goal.id);
    await receipts.eraseOfGoal.run(context.tx, { goalId: goal.id });
    context.tx.announceAll();
    context.tx.scrubAfterCommit();
    // Under an operationId the result is stored, which would put the goal's text straight back.
    return 'operationId' in params ? { ...goal, title: '', description: null, metadata: null } : goal;
  },
};
