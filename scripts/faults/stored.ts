import assert from 'node:assert/strict';
import type { SessionEvent } from 'holon-runtime/protocol';
import { Runtime } from 'holon-runtime/runtime-core';
import { integrityFaults, isDatabaseUrl } from '#store';

/** Reads a goal's whole log, after checking the file, and checks that the log has no gap. */
export async function checkedLog(db: string, goalId: string): Promise<SessionEvent[]> {
  if (!isDatabaseUrl(db)) assert.deepEqual(integrityFaults(db), []);
  const runtime = await Runtime.open(db);
  const events: SessionEvent[] = [];
  for (let hasMore = true; hasMore; ) {
    const page = await runtime.call('session-event/list', {
      goalId,
      afterSeq: events.at(-1)?.seq,
      limit: 1000,
    });
    events.push(...page.items);
    hasMore = page.hasMore;
  }
  await runtime.close();
  events.forEach(({ seq }, index) => assert.equal(seq, index + 1, 'The log has a gap.'));
  return events;
}
