import assert from 'node:assert/strict';
import { frame, note, RawServer, scratchDb } from '#testing';
import { checkedLog } from './stored.ts';

const PROCESSES = 8;
/** Small bursts, so that the lock changes hands often. */
const BURST = 5;

/** Eight processes start together on a missing database, and append to one goal. */
export async function writers(eventsEach: number, db = scratchDb()): Promise<string> {
  await Promise.all(
    Array.from({ length: PROCESSES }, async (_, writer) => {
      const server = await RawServer.initialized(db);
      await server.call('goal/create', { id: 'g', title: 'Share', operationId: 'create' });
      for (let sent = 0; sent < eventsEach; sent += BURST) {
        const burst = Array.from({ length: BURST }, (_, index) => sent + index);
        server.write(
          burst
            .map((n) => frame(n, 'session-event/append', { goalId: 'g', events: [note([writer, n])] }))
            .join(''),
        );
        for (const _ of burst) assert.equal((await server.next()).error, undefined);
      }
      await server.stop();
    }),
  );

  const counts = Array.from({ length: PROCESSES }, () => 0);
  for (const { payload } of await checkedLog(db, 'g')) {
    const [writer, n] = payload.n as [number, number];
    assert.equal(n, counts[writer], 'A writer’s events are out of order.');
    counts[writer] = n + 1;
  }
  assert.deepEqual(new Set(counts), new Set([eventsEach]));
  return `${PROCESSES} processes, ${PROCESSES * eventsEach} events in one log: no error, no gap`;
}
