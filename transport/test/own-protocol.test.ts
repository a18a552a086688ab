import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createDispatcher, HolonError, method, Type } from 'holon-runtime/protocol';
import { connectClient, listenTcp, memoryClient } from 'holon-runtime/transport';
import { evaluate, refusal } from '#testing';

const definition = (effect, fields = {}, policy = {}) =>
  method({
    summary: 'Do it.',
    effect,
    params: Type.Object(fields),
    result: Type.Unknown(),
    example: {},
    ...policy,
  });

function counter() {
  let total = 0;
  return createDispatcher({
    name: 'counter',
    version: '2.0.0',
    methods: {
      add: definition('write', {
        by: Type.Integer(),
        options: Type.Optional(Type.Object({ slow: Type.Boolean() })),
      }),
      get: definition('read', {}, { remoteScope: 'remote-read-continuity' }),
      hang: definition('execute'),
      cyclic: definition('read'),
      refuse: definition('read'),
    },
    handlers: {
      add: async ({ by, options }) => void (total += await sleep(options?.slow ? 20 : 0, by)),
      get: () => total,
      hang: (_, { signal }) => sleep(60_000, null, { signal }),
      cyclic: () => globalThis,
      refuse: () =>
        Promise.reject(new HolonError('blocked', 'No.', { details: { reasons: ['x'.repeat(9e6)] } })),
    },
  });
}

test('calls are validated, and take effect in order even when handlers are slow', async () => {
  const client = await memoryClient(counter());
  assert.deepEqual(client.handshake.serverInfo, { name: 'counter', version: '2.0.0' });
  assert.deepEqual(
    await Promise.all([client.call('add', { by: 2, options: { slow: true } }), client.call('get')]),
    [null, 2],
  );
  const { issues } = await refusal(
    client.call('add', { by: 1, operationId: 'x', options: { slow: true, fast: true } }),
    'invalid_params',
  );
  assert.deepEqual(
    issues.map(({ path }) => path),
    ['/operationId', '/options/fast'],
  );
  await refusal(client.call('goal/list'), 'method_not_found');
  await client.close();
});

test('an execute lets later calls pass, and can be cancelled', async () => {
  const client = await memoryClient(counter());
  const stop = new AbortController();
  const hanging = refusal(client.call('hang', {}, { signal: stop.signal }), 'cancelled');
  assert.equal(await client.call('get'), 0);
  stop.abort();
  await hanging;
  await client.close();
});

test('a result that is no JSON, and an error too large for a frame, are still answered', async () => {
  const causes = [];
  const client = await memoryClient(counter(), { onError: (cause) => causes.push(cause) });
  await refusal(client.call('cyclic'), 'internal_error');
  assert(causes[0] instanceof TypeError);
  await refusal(client.call('refuse'), 'blocked');
  await client.close();
});

test('over TCP it has the same auth, scope and counters', async () => {
  const listener = await listenTcp(counter(), { token: 'secret' });
  const client = await connectClient({ url: listener.url, token: 'secret' });
  assert.deepEqual(client.handshake.methods, [
    'runtime/initialize',
    'transport/status',
    'transport/close',
    'get',
  ]);
  assert.equal(await client.call('get'), 0);
  await refusal(client.call('add', { by: 1 }), 'remote_forbidden');
  await client.close();
  assert.equal((await listener.done).counters.remoteForbidden, 1);
});

test('it loads neither SQLite nor the store', async () => {
  const { code, stdout, stderr } = await evaluate(`
    import { createRequire, register } from 'node:module';
    register('data:text/javascript,export const resolve = (name, context, next) => { if (/kysely|sqlite|store/.test(name)) throw new Error(name); return next(name, context); }');
    const { createDispatcher } = await import('holon-runtime/protocol');
    const { memoryClient } = await import('holon-runtime/transport');
    const client = await memoryClient(createDispatcher({ name: 'bare', version: '1', methods: {}, handlers: {} }));
    await client.close();
    const blocked = await import('holon-runtime/runtime-core').then(() => false, () => true);
    console.log(blocked, Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes('sqlite')));
  `);
  assert.deepEqual([code, stdout], [0, 'true false\n'], stderr);
});

test('a schema that cannot be compiled is refused at start-up', () => {
  const methods = { mail: definition('read', { to: Type.String({ format: 'no-such-format' }) }) };
  assert.throws(
    () => createDispatcher({ name: 'bad', version: '1', methods, handlers: { mail() {} } }),
    /format/,
  );
});

for (const [what, items] of Object.entries({ nothing: [], 'more and more': [{}] })) {
  test(`following a log that answers at once with ${what} lets timers run, and sees its abort`, async () => {
    let reads = 0;
    const params = Type.Object({
      afterSeq: Type.Optional(Type.Integer()),
      waitMs: Type.Optional(Type.Integer()),
    });
    const methods = {
      'log/read': method({ summary: 'Read.', effect: 'read', params, result: Type.Unknown(), example: {} }),
    };
    const limit = items.length > 0 ? 100_000 : 10;
    const handlers = {
      'log/read': () => (assert(++reads < limit), { items, lastSeq: reads * items.length, hasMore: false }),
    };
    const client = await memoryClient(createDispatcher({ name: 'logs', version: '1', methods, handlers }), {
      onError() {},
    });
    const stop = new AbortController();
    setTimeout(() => stop.abort(), 150);
    for await (const entry of client.follow('log/read', {}, { signal: stop.signal }))
      assert.deepEqual(entry, {});
    await client.close();
    assert(stop.signal.aborted);
  });
}
