import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { markdownTable } from '#contract-tools';
import { holon } from './contenders.ts';
import { Driver } from './driver.ts';
import { type Findings, percentile, type Settings } from './samples.ts';
import { event, seed } from './workloads.ts';

/** From sending an append to a waiting follower's having the event, the sync included. */
export async function followers({ folder, rounds }: Settings): Promise<Findings> {
  const db = join(folder, 'followers.db');
  await seed(db, 10);
  const [follower, writer] = [await Driver.start(holon, db), await Driver.start(holon, db)];
  const kinds = [
    { name: 'in one process', limit: 5, times: await delays(follower, follower, 200 * rounds, 2) },
    // The pause varies, so that the appends fall at every point of the follower's poll.
    { name: 'across processes', limit: 50, times: await delays(follower, writer, 60 * rounds, 25) },
  ];
  kinds.push({
    name: 'of an approval, across processes',
    limit: 100,
    times: await decisions(follower, writer, 40 * rounds),
  });
  await Promise.all([follower.stop(), writer.stop()]);
  return {
    table: markdownTable(
      ['Waiting follower', 'Median, ms', 'p99, ms', 'Samples'],
      kinds.map(({ name, times }) => [
        name,
        ...[50, 99].map((p) => percentile(times, p).toFixed(1)),
        String(times.length),
      ]),
    ),
    targets: kinds.map(({ name, limit, times }) => ({
      name: `Follower ${name}, p99 in ms`,
      measured: percentile(times, 99),
      bound: 'at most',
      limit,
    })),
  };
}

async function delays(
  follower: Driver,
  writer: Driver,
  count: number,
  maxPauseMs: number,
): Promise<number[]> {
  const goalId = 'goal-0';
  const append = { id: 2, method: 'session-event/append', params: { goalId, events: [event] } };
  let afterSeq = (await writer.exchange([append])).lastSeq as number;
  const times: number[] = [];
  while (times.length < count) {
    const page = follower.exchange([
      { id: 1, method: 'session-event/list', params: { goalId, afterSeq, waitMs: 10_000 } },
    ]);
    await sleep(1 + (times.length % maxPauseMs));
    const sent = performance.now();
    writer.send([append]);
    assert.equal((await page).lastSeq, ++afterSeq);
    times.push(performance.now() - sent);
  }
  return times;
}

async function decisions(waiter: Driver, person: Driver, count: number): Promise<number[]> {
  const request = {
    id: 2,
    method: 'execution-approval/request',
    params: { tool: 'shell', effect: 'irreversible' },
  };
  const times: number[] = [];
  while (times.length < count) {
    const { id } = await waiter.exchange([request]);
    const decided = waiter.exchange([
      { id: 1, method: 'execution-approval/read', params: { id, waitMs: 10_000 } },
    ]);
    await sleep(1 + (times.length % 25));
    const sent = performance.now();
    person.send([{ id: 3, method: 'execution-approval/decide', params: { id, decision: 'approve' } }]);
    assert.equal((await decided).status, 'approved');
    times.push(performance.now() - sent);
  }
  return times;
}
