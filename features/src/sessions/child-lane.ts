import {
  checkPlace,
  checkTransition,
  type Context,
  type FeatureHandlers,
  hasEnded,
  logChange,
  workTransitions,
} from '#engine';
import type { ChildLane, ChildLaneMethods, WorkStatus } from '#protocol';
import { childLanes } from '#store';

export const childLaneHandlers: FeatureHandlers<ChildLaneMethods> = {
  async 'child-lane/create'(params, context) {
    await checkPlace(context, { ...params, laneId: params.parentLaneId });
    const lane = await childLanes.create(context, { ...params, status: 'running' });
    await logStatus(context, lane, null);
    return lane;
  },

  async 'child-lane/list'({ goalId, turnId, parentLaneId, status, ...paging }, context) {
    await checkPlace(context, { goalId, turnId, laneId: parentLaneId });
    return childLanes.list(context, { goalId, turnId, parentLaneId, status }, paging);
  },

  async 'child-lane/set-status'({ id, status }, context) {
    const current = await childLanes.read(context, id);
    if (!checkTransition(childLanes.noun, current, status, workTransitions)) return current;
    const { now } = context;
    const endedAt = hasEnded(status) ? now : null;
    const lane = await childLanes.update(context, current, { status, endedAt, updatedAt: now });
    await logStatus(context, lane, current.status);
    return lane;
  },
};

function logStatus(context: Context, lane: ChildLane, previousStatus: WorkStatus | null): Promise<void> {
  const { id: laneId, goalId, turnId, status } = lane;
  return logChange(context, 'lane-status', { goalId, turnId, laneId }, { laneId, status, previousStatus });
}
