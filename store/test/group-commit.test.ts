import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import fc from 'fast-check';
import { sql } from 'kysely';
import { Store } from '#store';
import { refusal, SEED, scratchDb, until } from '#testing';

const migrations = [(db) => sql`CREATE TABLE items (value)`.execute(db)];
const add = (value) => (tx) => tx.run('INSERT INTO items VALUES (?)', [value]);
const all = (tx) => tx.tuples('SELECT value FROM items', []).flat();

async function open(t, options) {
  const store = await Store.open(scratchDb(), { migrations, ...options });
  const outside = new Database(store.path);
  t.after(() => (outside.close(), store.close()));
  return {
    store,
    queue: store.queue(),
    outside,
    committed: () => outside.prepare('SELECT value FROM items').pluck().all(),
  };
}

test('writes that wait together commit together, and none is answered before', async (t) => {
  const { store, queue, committed } = await open(t);
  const [seenOnAnswer, , seenInside] = await Promise.all([
    queue.write(add(1)).then(committed),
    queue.write(add(2)),
    store.queue().write((tx) => [all(tx), committed()]),
  ]);
  assert.deepEqual(seenOnAnswer, [1, 2]);
  assert.deepEqual(seenInside, [[1, 2], []]);
});

test('a read sees the writes before it in its queue, and none after it', async (t) => {
  const { queue } = await open(t);
  const results = await Promise.all([
    queue.read(all),
    queue.write(add(1)),
    queue.read(all),
    queue.write(add(2)),
  ]);
  assert.deepEqual([results[0], results[2]], [[], [1]]);
});

test('in any mix, exactly the writes that succeed are kept', async (t) => {
  const { queue, committed } = await open(t);
  const write = fc.record({ rows: fc.nat(3), fails: fc.boolean(), innerFails: fc.boolean() });
  const property = fc.asyncProperty(fc.array(write, { maxLength: 12 }), async (writes) => {
    const cleared = queue.write((tx) => tx.run('DELETE FROM items', []));
    const running = writes.map(({ rows, fails, innerFails }, index) =>
      queue.write(async (tx) => {
        for (let row = 0; row < rows; row++) add(index)(tx);
        await tx.atomically(() => (add(-1)(tx), assert(!innerFails))).catch(() => {});
        assert(!fails);
      }),
    );
    const outcomes = await Promise.allSettled(running);
    await cleared;
    assert.deepEqual(
      outcomes.map(({ status }) => status === 'rejected'),
      writes.map(({ fails }) => fails),
    );
    const kept = writes.flatMap(({ rows, fails, innerFails }, index) =>
      fails ? [] : [...Array(rows).fill(index), ...(innerFails ? [] : [-1])],
    );
    assert.deepEqual(committed(), kept);
  });
  await fc.assert(property, { seed: SEED, numRuns: 150 });
});

test('a full disk fails the whole group, reads included, and writes work again once there is room', async (t) => {
  const { store, queue, committed } = await open(t);
  const allowPages = (pages) => queue.read((tx) => tx.tuples(`PRAGMA max_page_count = ${pages}`, []));
  await allowPages(10);
  const group = [queue.write(add('small')), queue.read(all), queue.write(add('x'.repeat(100_000)))];
  await Promise.all(group.map((job) => refusal(job, 'storage_failed')));
  assert.deepEqual(committed(), []);
  assert(store.health.failure);

  await allowPages(10_000);
  await queue.write(add('x'.repeat(100_000)));
  assert.equal(committed().length, 1);
  assert.equal(store.health.failure, undefined);
});

test('while another program holds the lock for three seconds, a write waits and other reads go on', async (t) => {
  const { store, queue, outside } = await open(t);
  outside.exec('BEGIN IMMEDIATE');
  const behind = Promise.all([queue.write(add(1)), queue.read(all)]);
  await until(() => store.health.backpressure);
  for (let reads = 0; reads < 30; reads++)
    assert.deepEqual(await sleep(100).then(() => store.queue().read(all)), []);
  outside.exec('COMMIT');
  assert.deepEqual((await behind)[1], [1]);
  assert.equal(store.health.backpressure, false);
});

test('a write that waits too long is busy and not applied, and the read behind it still runs', async (t) => {
  const { queue, outside } = await open(t, { lockWaitMs: 50 });
  outside.exec('BEGIN IMMEDIATE');
  const [error, rows] = await Promise.all([refusal(queue.write(add(1)), 'busy'), queue.read(all)]);
  assert.equal(error.retriable, true);
  assert.deepEqual(rows, []);
});

test('neither a long queue nor a tight loop keeps the event loop from turning', async (t) => {
  const { queue } = await open(t);
  let turned = false;
  setTimeout(() => (turned = true), 1);
  let reads = 0;
  while (!(await queue.read(() => turned))) assert(++reads < 5_000_000);

  let turns = 0;
  const ticker = setInterval(() => turns++, 1);
  const seen = await Promise.all(
    Array.from({ length: 50_000 }, () => queue.write((tx) => (add(1)(tx), turns))),
  );
  clearInterval(ticker);
  assert(new Set(seen).size > 1);
});

test('a paused queue waits, and closing runs it all the same', async (t) => {
  const { store, queue, committed } = await open(t);
  queue.setPaused(true);
  const written = queue.write(add(1));
  await store.queue().write(add(2));
  assert.deepEqual(committed(), [2]);
  await Promise.all([store.close(), written]);
  assert.deepEqual(committed(), [2, 1]);
});
