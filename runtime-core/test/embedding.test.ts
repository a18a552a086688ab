import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Runtime } from 'holon-runtime/runtime-core';
import { memoryClient } from 'holon-runtime/transport';
import { anyJson, evaluate, note, refusal, runtimeWithGoal, SEED, scratchDb } from '#testing';

const log = { goalId: 'g' };

test('calls need an initialized database, and take effect in order without being awaited', async () => {
  const runtime = await Runtime.open(':memory:');
  const [early, , , { items }] = await Promise.all([
    refusal(runtime.call('goal/create', { title: 'Early' }), 'not_initialized'),
    runtime.call('runtime/initialize'),
    runtime.call('goal/create', { title: 'In time' }),
    runtime.call('goal/list'),
  ]);
  assert.deepEqual(early.details, { scope: 'database' });
  assert.deepEqual(
    items.map(({ title }) => title),
    ['In time'],
  );
  await runtime.close();
});

test('params are copied when the call is made', async (t) => {
  const runtime = await runtimeWithGoal(t);
  const params = { title: 'Before', description: null, metadata: { list: [1] } };
  const created = runtime.call('goal/create', params);
  params.metadata.list.push(2);
  assert.deepEqual((await created).metadata, { list: [1] });
  assert.equal(params.description, null);
});

test('any JSON survives a round trip, embedded and over a wire', async (t) => {
  const runtime = await runtimeWithGoal(t, ':memory:');
  const client = await memoryClient(runtime);
  const property = fc.asyncProperty(anyJson, fc.string({ unit: 'binary' }), async (value, input) => {
    for (const { call } of [runtime, client]) {
      const { id } = await call('turn/start', { ...log, input, metadata: { value } });
      const { lastSeq } = await call('session-event/append', { ...log, events: [note(value)] });
      const turn = await call('turn/read', { id });
      const { items } = await call('session-event/list', { ...log, afterSeq: lastSeq - 1 });
      assert.equal(
        JSON.stringify([turn.input, turn.metadata.value, items[0].payload.n]),
        JSON.stringify([input, value, value]),
      );
    }
  });
  await fc.assert(property, { seed: SEED, numRuns: 300 });
  await client.close();
});

test('order and paging do not depend on the clock', async (t) => {
  let tick = 0;
  // It steps back a second at a time, and stands still in between.
  const runtime = await runtimeWithGoal(t, ':memory:', {
    clock: () => new Date(2e12 - 1000 * Math.floor(tick++ / 7)),
  });
  const made = [];
  for (let n = 0; n < 40; n++) made.push((await runtime.call('turn/start', { ...log, input: '' })).id);
  const listed = [];
  for (let cursor; cursor !== null; ) {
    const page = await runtime.call('turn/list', { ...log, limit: 3, cursor });
    listed.push(...page.items);
    cursor = page.nextCursor;
  }
  assert.deepEqual(
    listed.map(({ id }) => id),
    made,
  );
  assert(listed[0].createdAt > listed[39].createdAt);
});

test('a cursor works only for its own list and order', async (t) => {
  const runtime = await runtimeWithGoal(t);
  await runtime.call('goal/create', { title: 'Second' });
  const { nextCursor: cursor } = await runtime.call('goal/list', { limit: 1, order: 'desc' });
  assert.equal((await runtime.call('goal/list', { cursor })).items[0].id, 'g');
  await refusal(runtime.call('goal/list', { cursor, order: 'asc' }), 'invalid_params');
  await refusal(runtime.call('workspace/list', { cursor }), 'invalid_params');
});

test('follow yields what another runtime writes, in order, and ends when aborted', async (t) => {
  const writer = await runtimeWithGoal(t);
  const reader = await Runtime.open(writer.path);
  const stop = new AbortController();
  const seen = [];
  await writer.call('session-event/append', { ...log, events: [note(0)] });
  for await (const { payload } of reader.follow('session-event/list', log, { signal: stop.signal })) {
    seen.push(payload.n);
    if (seen.length < 5)
      setTimeout(() => void writer.call('session-event/append', { ...log, events: [note(seen.length)] }), 5);
    else setTimeout(() => stop.abort(), 5);
  }
  assert.deepEqual(seen, [0, 1, 2, 3, 4]);
  await reader.close();
});

test('a signal cancels a wait', async (t) => {
  const runtime = await runtimeWithGoal(t);
  const stop = new AbortController();
  const waiting = runtime.call('session-event/list', { ...log, waitMs: 60_000 }, { signal: stop.signal });
  setTimeout(() => stop.abort(), 20);
  await refusal(waiting, 'cancelled');
});

test('close finishes writes, ends waits, and refuses later calls', async (t) => {
  const runtime = await runtimeWithGoal(t);
  const waiting = runtime.call('session-event/list', { ...log, waitMs: 60_000 });
  const followed = runtime.follow('session-event/list', log).next();
  const written = runtime.call('goal/create', { id: 'last', title: 'Last' });
  await runtime.close();
  assert.deepEqual([(await waiting).items, (await followed).done, (await written).id], [[], true, 'last']);
  await refusal(runtime.call('goal/list'), 'invalid_state');
});

test('importing does nothing, and a closed runtime and client leave nothing open', async () => {
  const { code, stdout, stderr } = await evaluate(`
    import { createRequire } from 'node:module';
    const { Runtime } = await import('holon-runtime/runtime-core');
    const { spawnClient } = await import('holon-runtime/transport');
    await Promise.all(['protocol', 'store', 'conformance'].map((name) => import('holon-runtime/' + name)));
    const native = () => Object.keys(createRequire(import.meta.url).cache).some((file) => file.endsWith('.node'));
    const atImport = [native(), process.listenerCount('SIGTERM')];
    const db = ${JSON.stringify(scratchDb())};
    const [client, runtime] = [await spawnClient({ db }), await Runtime.open(db)];
    await client.call('goal/create', { id: 'g', title: 'Goal' });
    const waits = [client, runtime].map(({ call }) => call('session-event/list', { goalId: 'g', waitMs: 60000 }));
    await Promise.all([client.close(), runtime.close(), ...waits]);
    await new Promise(setImmediate);
    console.log(JSON.stringify([atImport, process.getActiveResourcesInfo().filter((name) => /Timeout/.test(name))]));
  `);
  assert.equal(code, 0, stderr);
  assert.deepEqual(JSON.parse(stdout), [[false, 0], []]);
});

test('an aborted follow yields nothing more, even from the page that it has', async (t) => {
  const runtime = await runtimeWithGoal(t);
  await runtime.call('session-event/append', { ...log, events: [note(1), note(2)] });
  const stop = new AbortController();
  const events = runtime.follow('session-event/list', log, { signal: stop.signal });
  assert.equal((await events.next()).value.seq, 1);
  stop.abort();
  assert.equal((await events.next()).done, true);
});

test('a direct call cannot pose as a remote client', async (t) => {
  const { call } = await runtimeWithGoal(t);
  await refusal(call('runtime/initialize', { clientKind: 'remote' }), 'remote_auth_required');
});

test('a cursor stays right when a later call of its group is undone', async (t) => {
  const { call } = await runtimeWithGoal(t);
  const [, , , { nextCursor: cursor }] = await Promise.all([
    refusal(call('goal/create', { id: 'g', title: 'Taken' }), 'conflict'),
    call('goal/create', { id: 'a', title: 'A' }),
    call('goal/create', { id: 'b', title: 'B' }),
    call('goal/list', { limit: 2 }),
    refusal(
      call('session-event/append', { ...log, events: [note(1), note('x'.repeat(3e6))] }),
      'invalid_params',
    ),
  ]);
  assert.equal((await call('goal/list', { cursor })).items[0].id, 'b');
});
