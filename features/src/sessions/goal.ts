import {
  checkTransition,
  type Context,
  type FeatureHandlers,
  finishInSlices,
  listOf,
  logChange,
  type Transitions,
  wakeRuns,
} from '#engine';
import { type Goal, type GoalMethods, HolonError } from '#protocol';
import { changedGoals, goals, markGoalDeleted, setGoalStatus, workspaces } from '#store';
import { finishGoalChange } from './goal-changes.ts';

const transitions: Transitions<Goal['status']> = {
  active: ['paused', 'completed', 'failed', 'cancelled'],
  paused: ['active', 'completed', 'failed', 'cancelled'],
  completed: [],
  failed: [],
  cancelled: [],
};

export const goalHandlers: FeatureHandlers<GoalMethods> = {
  async 'goal/create'(params, context) {
    await workspaces.mustExist(context, params.workspaceId);
    return goals
      .create(context, { autoEndToEnd: false, ...params, status: 'active' })
      .catch((error: unknown) => afterUnfinishedDelete(error, context));
  },

  'goal/read': ({ id }, context) => goals.read(context, id),

  'goal/list': listOf(goals, { workspaceId: workspaces }),

  async 'goal/set-status'({ id, status }, context) {
    const goal = await goals.read(context, id);
    if (!checkTransition(goals.noun, goal, status, transitions)) return goal;
    await logChange(
      context,
      'goal-status',
      { goalId: id },
      { goalId: id, status, previousStatus: goal.status },
    );
    const changed = await setGoalStatus(context, goal, { status, updatedAt: context.now });
    await wakeRuns(context, id);
    await changedGoals.set(context.tx, { goalId: id, afterSeq: 0 });
    return finishInSlices(context, changed, (slice) => finishGoalChange(slice, id));
  },

  'goal/delete': {
    deletesGoal: true,
    async handle(params, context) {
      const { id } = params;
      const goal = await goals.salvage(context, id);
      const sequels = await Promise.all(
        context.services.features.map(async ({ onGoalDeleted }) => onGoalDeleted?.(context, id)),
      );
      await markGoalDeleted(context.tx, id);
      for (const sequel of sequels) await sequel?.();
      // Under an operationId the result is stored, which would put the goal's text straight back.
      const result =
        'operationId' in params ? { ...goal, title: '', description: null, metadata: null } : goal;
      return finishInSlices(context, result, (slice) => finishGoalChange(slice, id));
    },
  },
};

/** The process that was deleting the earlier goal of this id may have died, and then the id would never come free. */
function afterUnfinishedDelete(error: unknown, { services }: Context): never {
  if (error instanceof HolonError && error.kind === 'busy') services.finishLeftovers();
  throw error;
}
