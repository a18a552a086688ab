import assert from 'node:assert/strict';
import { frame, note, RawServer, scratchDb } from '#testing';
import { checkedLog } from './stored.ts';

const IN_FLIGHT = 64;

/**
 * Kills the server under pipelined writes, again and again. What went unanswered is sent again under
 * the same `operationId`; what was answered never is, so a lost write would show as a missing one.
 */
export async function kills(count: number, db = scratchDb()): Promise<string> {
  const acknowledged = new Map<number, number>();
  const unanswered = new Set<number>();
  let next = 0;
  let retried = 0;
  let alreadyStored = 0;
  const append = (n: number): string => {
    unanswered.add(n);
    // Two events, so that half of an append would show too.
    return frame(n, 'session-event/append', {
      goalId: 'g',
      events: [note(n), note(n)],
      operationId: `append-${n}`,
    });
  };

  for (let round = 0; round <= count; round++) {
    const server = await RawServer.initialized(db);
    await server.call('goal/create', { id: 'g', title: 'Survive', operationId: 'create' });
    const { lastSeq: storedBefore } = await server.call('session-event/append', { goalId: 'g', events: [] });
    retried += unanswered.size;
    const last = round === count;
    while (!last && unanswered.size < IN_FLIGHT) unanswered.add(next++);
    server.write([...unanswered].map(append).join(''));
    // A spread of moments, so that kills land before, during and after commits and checkpoints.
    if (last) server.child.stdin.end();
    else setTimeout(() => server.child.kill('SIGKILL'), 1 + ((round * 37) % 90));

    for await (const { id, result, error } of server.replies) {
      assert(result, JSON.stringify(error));
      unanswered.delete(id as number);
      acknowledged.set(id as number, result.lastSeq as number);
      if ((result.lastSeq as number) <= (storedBefore as number)) alreadyStored++;
      if (!last) server.write(append(next++));
    }
    await server.exited;
  }

  const events = await checkedLog(db, 'g');
  assert.equal(unanswered.size, 0);
  assert.equal(events.length, 2 * next, 'Something was lost or doubled.');
  for (const [n, lastSeq] of acknowledged) {
    assert.deepEqual([events[lastSeq - 2]?.payload, events[lastSeq - 1]?.payload], [{ n }, { n }]);
  }
  return `${count} kills, ${next} appends, ${retried} retried (${alreadyStored} of them already stored): none lost, none doubled`;
}
