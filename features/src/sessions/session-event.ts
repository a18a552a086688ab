import { checkOwned, checkPlace, type Context, type FeatureHandlers, readLog, toUtc } from '#engine';
import type { ParamsOf, ResultOf, SessionEvent, SessionEventMethods } from '#protocol';
import { childLanes, fetchGoalsOfTurns, type Footprint, goals, sessionEvents, turns } from '#store';

export const sessionEventHandlers: FeatureHandlers<SessionEventMethods> = {
  'session-event/append': {
    handle: appendEvents,
    touches: ({ goalId, events }) => ({ goalId, turnId: events[0]?.turnId ?? undefined }),
  },

  async 'session-event/list'({ goalId, turnId, kinds, ...range }, context) {
    if (turnId) await checkPlace(context, { goalId, turnId });
    return readLog(
      context,
      { log: sessionEvents, owners: goals, id: goalId, filter: { turnId, kind: kinds } },
      range,
    );
  },
};

export async function readAhead(footprints: readonly Footprint[], { tx }: Context): Promise<void> {
  const idsOf = (field: 'goalId' | 'turnId'): string[] => [
    ...new Set(footprints.flatMap((one) => one[field] ?? [])),
  ];
  await Promise.all([sessionEvents.fetch(tx, idsOf('goalId')), fetchGoalsOfTurns(tx, idsOf('turnId'))]);
}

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
