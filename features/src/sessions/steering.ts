import { type Context, type FeatureHandlers, listOf, requireState } from '#engine';
import type { SteeringMethods } from '#protocol';
import { goals, steerings } from '#store';
import { appendEvents } from './session-event.ts';

export const steeringHandlers: FeatureHandlers<SteeringMethods> = {
  async 'steering/queue'(params, context) {
    const goal = await goals.read(context, params.goalId);
    requireState(goals.noun, goal, ['active', 'paused'], 'It will have no more turns. Start a new goal.');
    return steerings.create(context, { ...params, status: 'queued' });
  },

  'steering/list': listOf(steerings, { goalId: goals }),
};

/** Stored as delivered before it is sent, so that no crash can make an agent hear it twice. */
export async function takeSteering(context: Context, goalId: string, turnId: string): Promise<string[]> {
  // What does not fit in a page goes with the turn after.
  const { items: queued } = await steerings.list(context, { goalId, status: 'queued' }, { limit: 1000 });
  for (const steering of queued) await steerings.update(context, steering, { status: 'delivered', turnId });
  const events = queued.map(({ text }) => ({ kind: 'steering', turnId, payload: { text } }));
  await appendEvents({ goalId, events }, context);
  return queued.map(({ text }) => text);
}
