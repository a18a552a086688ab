import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { HolonError, method, Type } from 'holon-runtime/protocol';
import { Runtime } from 'holon-runtime/runtime-core';
import { memoryClient } from 'holon-runtime/transport';
import { note, refusal, runtimeWithGoal, scratchDb, until } from '#testing';

const definition = (effect, policy) =>
  method({
    summary: 'Do it.',
    effect,
    params: Type.Object({}),
    result: Type.Unknown(),
    example: {},
    ...policy,
  });
const extended = (t, effect, handler, path) =>
  runtimeWithGoal(t, path, { methods: { 'acme/do': definition(effect) }, handlers: { 'acme/do': handler } });
const append = (...events) => ['session-event/append', { goalId: 'g', events }];
const payloads = async (runtime) =>
  (await runtime.call('session-event/list', { goalId: 'g' })).items.map(({ payload }) => payload.n);

test('the calls of a write handler are undone with it', async (t) => {
  const runtime = await extended(t, 'write', async (_, { call }) => {
    await call(...append(note(1)));
    throw new HolonError('blocked', 'No.');
  });
  await refusal(runtime.call('acme/do'), 'blocked');
  assert.deepEqual(await payloads(runtime), []);
});

test('a refusal that the handler catches leaves nothing, even among parallel calls', async (t) => {
  const runtime = await extended(t, 'write', (_, { call }) =>
    Promise.allSettled([
      call(...append(note(1))),
      call(...append(note(2), note('x'.repeat(3e6)))),
      call(...append(note(3))),
    ]).then(() => null),
  );
  await runtime.call('acme/do');
  assert.deepEqual(await payloads(runtime), [1, 3]);
});

test('a read handler cannot write, and no handler can use its transaction afterwards', async (t) => {
  let kept;
  const runtime = await extended(t, 'read', (_, { call }) => (kept = call)(...append(note(1))));
  await refusal(runtime.call('acme/do'), 'internal_error');
  await assert.rejects(kept('goal/list'));
  assert.deepEqual(await payloads(runtime), []);
});

test('a handler that waits on the outer runtime is cut off instead of hanging it', async (t) => {
  const runtime = await extended(t, 'write', () => runtime.call('goal/list'));
  await refusal(runtime.call('acme/do'), 'internal_error');
  assert.equal((await runtime.call('goal/read', { id: 'g' })).id, 'g');
});

test('an execute holds nothing up, and runs once for its operationId', async (t) => {
  const finish = [];
  const runtime = await extended(t, 'execute', async (_, { call }) => {
    await new Promise((resolve) => finish.push(resolve));
    return call(...append(note(1)));
  });
  const client = await memoryClient(runtime);
  const running = client.call('acme/do', { operationId: 'once' });
  await until(() => finish.length > 0);
  await client.call(...append(note(0)));
  await refusal(client.call('acme/do', { operationId: 'once' }), 'invalid_state');
  const closed = client.close();
  finish[0]();
  assert.deepEqual(await runtime.call('operation/read', { id: (await running, 'once') }), {
    id: 'once',
    method: 'acme/do',
    result: await running,
  });
  assert.deepEqual(await runtime.call('acme/do', { operationId: 'once' }), await running);
  assert.deepEqual([finish.length, await payloads(runtime)], [1, [0, 1]]);
  await closed;
});

test('an execute that failed may be repeated; one that was cancelled is not, even after a restart', async (t) => {
  const path = scratchDb();
  const stop = new AbortController();
  let runs = 0;
  const handler = () =>
    ++runs === 1 ? Promise.reject(new HolonError('busy', 'Later.')) : (stop.abort(), new Promise(() => {}));
  const runtime = await extended(t, 'execute', handler, path);
  await refusal(runtime.call('acme/do', { operationId: 'op' }), 'busy');
  await refusal(runtime.call('acme/do', { operationId: 'op' }, { signal: stop.signal }), 'cancelled');
  await runtime.close();

  const restarted = await Runtime.open(path, {
    methods: { 'acme/do': definition('execute') },
    handlers: { 'acme/do': handler },
  });
  await refusal(restarted.call('acme/do', { operationId: 'op' }), 'invalid_state');
  assert.equal(runs, 2);
  await restarted.close();
});

test('own methods are discovered and gated like Holon’s', async (t) => {
  const methods = {
    'acme/open': definition('read', { remoteScope: 'remote-read-continuity' }),
    'acme/closed': definition('read'),
  };
  const runtime = await runtimeWithGoal(t, ':memory:', {
    methods,
    handlers: { 'acme/open': () => 1, 'acme/closed': () => 2 },
  });
  assert((await runtime.call('rpc.discover')).methods.some(({ name }) => name === 'acme/closed'));
  const remote = await memoryClient(runtime, { token: 'secret' });
  assert.equal(await remote.call('acme/open'), 1);
  await refusal(remote.call('acme/closed'), 'remote_forbidden');
  await remote.close();
});

test('a taken name and a missing handler are refused when the runtime opens', async () => {
  await assert.rejects(
    Runtime.open(':memory:', {
      methods: { 'goal/read': definition('read') },
      handlers: { 'goal/read': () => 1 },
    }),
    TypeError,
  );
  await assert.rejects(Runtime.open(':memory:', { methods: { 'acme/do': definition('read') } }), TypeError);
});

test('a handler’s own file error is its own failure, and not the database’s', async (t) => {
  const runtime = await extended(t, 'write', () => readFileSync(scratchDb()));
  await Promise.all([runtime.call(...append(note(1))), refusal(runtime.call('acme/do'), 'internal_error')]);
  assert.deepEqual([await payloads(runtime), (await runtime.call('runtime/status')).degraded], [[1], false]);
});

test('an embedder’s method keeps its name when a later release has one of that name', async (t) => {
  const { call } = await runtimeWithGoal(t, ':memory:', {
    methods: { 'callback/list': definition('read') },
    handlers: { 'callback/list': () => 'mine' },
  });
  assert.equal(await call('callback/list'), 'mine');
});
