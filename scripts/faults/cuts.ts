import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { HolonError } from 'holon-runtime/protocol';
import { runWorker, spawnClient } from 'holon-runtime/transport';
import { note, relayTo, until } from '#testing';
import { checkedLog } from './stored.ts';

const WRITERS = 4;
/** Opening takes some 1,500 bytes, and a group of calls some thousands. */
const MAX_LIFETIME_BYTES = 60_000;

/** Repeats a call for as long as its error says that it may be repeated. */
export async function untilAnswered<Result>(call: () => Promise<Result>): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof HolonError && error.retriable) || tries === 100) throw error;
    }
  }
}

/** Breaks the connection to PostgreSQL at random bytes, under writers, a worker and a follower. */
export async function cuts(count: number, url: string): Promise<string> {
  const relay = await relayTo(url);
  const holon = await spawnClient({ db: relay.url });
  await holon.call('goal/create', { id: 'g', title: 'Survive' });
  const steps = [{ key: 'a', kind: 'external' as const }];
  await holon.call('workflow-definition/create', { id: 'd', name: 'One step', steps });
  relay.lifetime = () => randomInt(MAX_LIFETIME_BYTES);
  relay.cut();

  const done = new AbortController();
  const [followed, worked]: [unknown[], string[]] = [[], []];
  let next = 0;
  const call: typeof holon.call = (name, ...rest) => untilAnswered(() => holon.call(name, ...rest));
  async function write(): Promise<void> {
    while (relay.cuts < count) {
      const n = next++;
      await call('session-event/append', { goalId: 'g', events: [note(n)], operationId: `append-${n}` });
      // With no operationId: the server is never away for long, so each outcome can be learnt.
      await call('workflow-run/create', { definitionId: 'd' });
    }
  }
  async function follow(): Promise<void> {
    for await (const { payload } of holon.follow('session-event/list', { goalId: 'g' }, done))
      followed.push(payload.n);
  }
  async function finish(): Promise<void> {
    await Promise.all(Array.from({ length: WRITERS }, write));
    relay.lifetime = () => Number.POSITIVE_INFINITY;
    await until(() => followed.length === next && worked.length >= next);
    done.abort();
  }
  const handler = ({ workflowRunId }: { workflowRunId: string }): number => worked.push(workflowRunId);
  const working = runWorker({ call }, { concurrency: 8, signal: done.signal, handler });
  try {
    const hung = sleep(count * 500 + 20_000, undefined, { ref: false });
    await Promise.race([
      Promise.all([finish(), follow(), working]),
      hung.then(() => assert.fail(`A call was never answered, after ${relay.cuts} cuts.`)),
    ]);
    let runs = 0;
    for (let cursor: string | undefined | null; cursor !== null; ) {
      const page = await call('workflow-run/list', { cursor, limit: 1000 });
      [runs, cursor] = [runs + page.items.length, page.nextCursor];
    }
    assert.equal(runs, next, 'A run was lost or doubled.');
  } finally {
    done.abort();
    await Promise.all([holon.close(), relay.close()]);
  }
  const stored = (await checkedLog(url, 'g')).map(({ payload }) => payload.n);
  assert.deepEqual(
    [followed, new Set(stored).size, new Set(worked).size, worked.length],
    [stored, next, next, next],
  );
  return `${relay.cuts} broken connections: ${next} appends stored once and followed without a gap, and as many runs whose step was done exactly once`;
}
