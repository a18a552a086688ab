import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Runtime } from 'holon-runtime/runtime-core';
import {
  anyOf,
  note,
  refusal,
  runtimeWithGoal,
  startPair,
  startPgBouncer,
  until,
  withoutPgBouncer,
  withoutStandby as skip,
} from '#testing';

test('a standby is never used until it is promoted, and then no call has failed or been lost', {
  skip,
}, async (t) => {
  const pair = await startPair();
  t.after(pair.stop);
  assert.match((await refusal(Runtime.open(pair.standby), 'storage_failed')).message, /standby/);
  const { call } = await runtimeWithGoal(t, anyOf(pair.standby, pair.primary));
  const reader = await Runtime.open(anyOf(pair.primary, pair.standby), { config: false });
  t.after(() => reader.close());

  const [acknowledged, seen] = [[], []];
  let [next, last] = [0, Infinity];
  async function write() {
    while (next < last) {
      const n = next++;
      // With no operationId: the new primary can tell whether a commit that went unanswered has reached it.
      acknowledged[(await call('session-event/append', { goalId: 'g', events: [note(n)] })).lastSeq - 1] = n;
    }
  }
  async function follow() {
    while (seen.length < last) {
      const { items } = await reader.call('session-event/list', {
        goalId: 'g',
        afterSeq: seen.length,
        waitMs: 1000,
      });
      seen.push(...items.map(({ payload }) => payload.n));
    }
  }
  async function failOver() {
    await until(() => next > 100);
    await pair.failOver();
    last = next + 100;
  }
  await Promise.all([write(), write(), write(), follow(), failOver()]);
  assert.deepEqual(seen, acknowledged);
  assert.equal(new Set(seen).size, last);
});

test('a pooler whose server has gone is left for the next one', {
  skip: skip || withoutPgBouncer,
}, async (t) => {
  const pair = await startPair();
  t.after(pair.stop);
  const urls = [];
  for (const url of [pair.primary, pair.standby]) {
    const pooler = await startPgBouncer(url);
    t.after(pooler.stop);
    urls.push(pooler.urlOf(url));
  }
  const { call } = await runtimeWithGoal(t, anyOf(...urls));
  await pair.failOver();
  const appending = call('session-event/append', { goalId: 'g', events: [note(0)] });
  // Less than the minute after which a silent connection counts as lost.
  assert.equal((await Promise.race([appending, sleep(40_000, {}, { ref: false })])).lastSeq, 1);
});
