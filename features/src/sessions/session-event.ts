import { checkOwned, checkPlace, type Context, type FeatureHandlers, readLog, toUtc } from '#engine';
import type { ParamsOf, ResultOf, SessionEvent, SessionEventMethods } from '#protocol';
import { childLanes, goals, sessionEvents, turns } from '#store';

export const sessionEventHandlers: FeatureHandlers<SessionEventMethods> = {
  'session-event/append': appendEvents,

  async 'session-event/list'({ goalId, turnId, kinds, ...range }, context) {
    if (turnId) await checkPlace(context, { goalId, turnId });
    return readLog(
      context,
      { log: sessionEvents, owners: goals, id: goalId, filter: { turnId, kind: kinds } },
      range,
    );
  },
};

type Append = SessionEventMethods['session-event/append'];

export async function appendEvents(
  { goalId, events }: ParamsOf<Append>,
  context: Context,
): Promise<ResultOf<Append>> {
  const entries: SessionEvent[] = [];
  for (const { kind, payload = {}, turnId = null, laneId = null, sourceKey = null, occurredAt } of events) {
    // Events come in runs from one turn and lane, and each run needs checking only once.
    const before = entries.at(-1);
    if (turnId && turnId !== before?.turnId) await checkOwned(context, turns, turnId, goalId);
    if (laneId && laneId !== before?.laneId) await checkOwned(context, childLanes, laneId, goalId);
    entries.push({
      goalId,
      seq: 0,
      kind,
      payload,
      turnId,
      laneId,
      sourceKey,
      occurredAt: occurredAt ? toUtc(occurredAt, `/events/${entries.length}/occurredAt`) : null,
      createdAt: context.now,
    });
  }
  return sessionEvents.append(context, goalId, entries);
}
