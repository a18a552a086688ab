import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { HolonError, isContractError, method, Type } from 'holon-runtime/rpc';
import { refusal, until } from '#testing';
import { collect, rawClient, sample, samplePair } from './sample.ts';

test('notifications and writes take effect in order, in the state of their own connection', async (t) => {
  const [{ client, seen }, other] = [await samplePair(t), await samplePair(t)];
  void client.call('save', { ms: 20, value: 1 });
  client.notify('note', { value: 2 });
  client.notify('no/such/notification', {});
  client.notify('note', { misspelt: true });
  assert.deepEqual(await client.call('notes'), [1, 2]);
  assert.deepEqual(await other.client.call('notes'), []);
  await client.close();
  assert.deepEqual(seen.closed, [{ identity: undefined, notes: [1, 2] }]);
  assert.match(seen.errors.join('\n'), /^[^\n]*Invalid params for note[^\n]*$/);
});

test('a server calls its client, which may call back before it answers', async (t) => {
  const news = [];
  const { client } = await samplePair(t, {
    question: async ({ value }) => [value, await client.call('echo', { value: 'back' })].join(' '),
    news: ({ value }) => news.push(value),
  });
  assert.equal(await client.call('ask', { value: 'called' }), 'called back');
  await client.call('tell', { times: 2, value: 'hello' });
  assert.deepEqual(news, ['hello', 'hello']);
});

test('a server learns why its call failed, and nothing of an exception', async (t) => {
  assert.deepEqual(await (await samplePair(t)).client.call('ask'), { failed: 'method_not_found' });
  let signal;
  const answers = {
    invalid_result: () => ({ not: 'text' }),
    internal_error: () => assert.fail('a secret'),
    locked: ({ error }) => Promise.reject(error('locked', 'It is locked.', { pid: 1 })),
    timed_out: (context) => sleep(60_000, null, { signal: (signal = context.signal) }),
  };
  const { client, seen } = await samplePair(t, { question: ({ value }, context) => answers[value](context) });
  for (const kind of Object.keys(answers))
    assert.deepEqual(
      await client.call('ask', { value: kind, timeoutMs: kind === 'timed_out' ? 20 : 60_000 }),
      { failed: kind },
    );
  await until(() => signal.aborted);
  assert.deepEqual(
    seen.errors.map(({ message }) => message),
    ['a secret'],
  );
});

test('an error kind reaches the client with its code, retriable and details', async (t) => {
  const { client } = await samplePair(t);
  const error = await client.call('lock').catch((thrown) => thrown);
  assert(isContractError(sample, error) && error instanceof HolonError);
  assert.deepEqual(
    [error.kind, error.code, error.retriable, error.details],
    ['locked', 4001, true, { pid: 7 }],
  );
  assert(!isContractError(sample, new Error('Another')));
});

test('a signal or a timeout ends a call at once, and aborts its handler', async (t) => {
  const { client, seen } = await samplePair(t);
  await refusal(client.call('wait', {}, { timeoutMs: 20 }), 'timed_out');
  await refusal(client.call('wait', {}, { signal: AbortSignal.timeout(20) }), 'cancelled');
  await refusal(client.call('wait', {}, { signal: AbortSignal.abort() }), 'cancelled');
  await refusal(client.call('wait', {}, { timeoutMs: -1 }), 'invalid_params');
  await until(() => seen.aborted.length === 2);
  assert.deepEqual([seen.aborted, seen.errors], [['cancelled', 'cancelled'], []]);
});

test('a stream delivers its items in order, and then its result or its error', async (t) => {
  const { client } = await samplePair(t);
  const stream = client.stream('count', { to: 100_000 });
  assert((await collect(stream)).every((item, index) => item === index));
  assert.equal(await stream.result, 100_000);
  assert.deepEqual(await collect(client.stream('count', { to: 0 })), []);

  const items = [];
  await assert.rejects(
    async () => {
      for await (const item of client.stream('count', { failAt: 3 })) items.push(item);
    },
    { kind: 'locked', details: { pid: 3 } },
  );
  assert.deepEqual(items, [0, 1, 2]);
  await refusal(collect(client.stream('count', { to: 'many' })), 'invalid_params');
  await refusal(collect(client.stream('count', { pad: 9_000_000 })), 'frame_too_large');
});

test('a consumer that stops reading pauses the generator, while other calls go on, and leaving ends it', async (t) => {
  const { client, seen } = await samplePair(t);
  for await (const _ of client.stream('count', { pad: 100 })) {
    await sleep(100);
    const paused = seen.yielded;
    assert.equal(await client.call('echo', { value: 1 }), 1);
    assert.equal((await collect(client.stream('count', { to: 3 }))).length, 3);
    assert(paused * 100 < 500_000 && seen.yielded === paused + 3, `${paused}, then ${seen.yielded}`);
    break;
  }
  await until(() => seen.finished === 2);
  assert.deepEqual(seen.errors, []);
});

test('an item is sent without waiting for the next, and a cancel reaches a generator that waits', async (t) => {
  let ended = false;
  async function* count(_, { signal }) {
    try {
      yield 'first';
      await sleep(60_000, null, { signal });
    } finally {
      ended = true;
    }
  }
  const { client, seen } = await samplePair(t, {}, { handlers: { count } });
  for await (const item of client.stream('count')) if (item === 'first') break;
  await until(() => ended);
  assert.deepEqual(seen.errors, []);
});

test('a stream that has no item yet holds up no call, nor its connection’s end', async (t) => {
  async function* count() {
    yield await new Promise(() => {});
  }
  const peer = rawClient(t, { handshake: false, handlers: { count } });
  peer.send({ id: 'idle', method: 'count' });
  assert.equal(await peer.call('echo', { value: 'passed' }), 'passed');
  peer.output.end();
  await until(() => peer.seen.closed.length === 1);
});

test('what a handler throws after a cancel reaches onError', async (t) => {
  const wait = (_, { signal }) => sleep(60_000, null, { signal }).catch(() => assert.fail('late'));
  const { client, seen } = await samplePair(t, {}, { handlers: { wait } });
  await refusal(client.call('wait', {}, { timeoutMs: 20 }), 'timed_out');
  await until(() => seen.errors[0]?.message === 'late');
});

test('state is made after the handshake, so that it can greet a client that only listens', async (t) => {
  const news = [];
  await samplePair(
    t,
    { news: ({ value }) => news.push(value) },
    { state: ({ peer }) => peer.notify('news', { value: 'hello' }) },
  );
  await until(() => news[0] === 'hello');
});

test('middleware runs outermost first, around the whole of a stream, and can answer by itself', async (t) => {
  const log = [];
  const logger = (name) => async (call, next) => {
    log.push(`${name} ${call.method}`);
    const result = await next();
    log.push(`${name} ${result}`);
    return result;
  };
  const cache = (call, next) => (call.params.value === 'cached' ? 'hit' : next());
  const { client } = await samplePair(t, {}, { use: [logger('a'), logger('b'), cache] });
  await collect(client.stream('count', { to: 2 }));
  await refusal(client.call('echo', { wrong: 1 }), 'invalid_params');
  assert.deepEqual(log, ['a count', 'b count', 'b 2', 'a 2']);
  assert.equal(await client.call('echo', { value: 'cached' }), 'hit');
});

test('validateResults catches a wrong result, item, detail or call to the client', async (t) => {
  const handlers = {
    notes: () => 'not a list',
    lock: (_, { error }) => Promise.reject(error('locked', 'It is locked.', { pid: 'seven' })),
    *count() {
      yield 'text';
    },
    tell: (_, { peer }) => peer.notify('news', 5),
  };
  const methods = { ...sample.methods, count: { ...sample.methods.count, yields: Type.Integer() } };
  const { client, seen } = await samplePair(t, {}, { validateResults: true, handlers, methods });
  for (const name of ['notes', 'lock', 'tell']) await refusal(client.call(name), 'internal_error');
  await refusal(collect(client.stream('count')), 'internal_error');
  assert.match(
    seen.errors.join('\n'),
    /result of "notes".*\n.*details of locked from "lock".*\n.*params for "news".*\n.*item of "count"/,
  );
  const unchecked = await samplePair(t, {}, { handlers });
  assert.equal(await unchecked.client.call('notes'), 'not a list');
});

test('format is checked, and unknown fields are refused unless the contract allows them', async (t) => {
  const params = Type.Object({ value: Type.String({ format: 'uuid' }) });
  const value = crypto.randomUUID();
  const methods = { ...sample.methods, echo: method({ ...sample.methods.echo, params, example: { value } }) };
  const { client } = await samplePair(t, {}, { methods, unknownFields: 'allow' });
  assert.equal(await client.call('echo', { value, more: 1 }), value);
  assert.equal(
    (await refusal(client.call('echo', { value: 'x' }), 'invalid_params')).issues[0].path,
    '/value',
  );
});

test('a handshake of its own opens the gate by succeeding, and replaces Holon’s methods', async (t) => {
  const peer = rawClient(t, { handshake: { method: 'echo' } });
  assert.equal(await peer.call('notes'), 'not_initialized');
  assert.equal(await peer.call('echo', { wrong: 1 }), 'invalid_params');
  assert.equal(await peer.call('notes'), 'not_initialized');
  const [opened, notes] = await Promise.all([peer.call('echo', { value: 'open' }), peer.call('notes')]);
  assert.deepEqual([opened, notes], ['open', []]);
  for (const name of ['runtime/initialize', 'transport/status'])
    assert.equal(await peer.call(name), 'method_not_found');

  const document = await peer.call('rpc.discover');
  const described = (name) => document.methods.find((one) => one.name === name);
  assert.deepEqual(
    document['x-client-methods'].map(({ name }) => name),
    ['question', 'news'],
  );
  assert(described('count')['x-yields'] && !described('note').result && !described('runtime/initialize'));
  assert.deepEqual(peer.received, []);
});

test('the cancel notification can have another name and field, in both directions', async (t) => {
  const peer = rawClient(t, {
    handshake: false,
    cancel: { method: 'notifications/cancelled', idField: 'requestId' },
  });
  peer.send({ id: 1, method: 'wait' });
  peer.send({ method: '$/cancelRequest', params: { id: 1 } });
  await peer.call('ask', { timeoutMs: 20 });
  const { id } = await peer.next(({ method: name }) => name === 'question');
  assert.deepEqual(peer.received.splice(0), [
    { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } },
  ]);
  peer.send({ method: 'notifications/cancelled', params: { requestId: 1 } });
  assert.equal((await peer.next((message) => message.id === 1)).error.data.kind, 'cancelled');
});

test('a reply and a cancel pass a queue that is full', async (t) => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const peer = rawClient(t, { handshake: false, handlers: { save: () => held } });
  peer.send({ id: 'waiting', method: 'wait' });
  peer.send({ id: 'asking', method: 'ask' });
  const { id } = await peer.next(({ method: name }) => name === 'question');
  for (let n = 0; n < 1500; n++) peer.send({ method: 'save' });
  peer.send({ id, result: 'answered' });
  peer.send({ method: '$/cancelRequest', params: { id: 'waiting' } });
  assert.equal((await peer.next((message) => message.id === 'asking')).result, 'answered');
  assert.equal((await peer.next((message) => message.id === 'waiting')).error.data.kind, 'cancelled');
  release();
});

test('when a client goes, its handlers abort, its calls reject, its streams end and onClose runs', async (t) => {
  const peer = rawClient(t);
  peer.send({ method: '$/credit', params: { id: 'count', messages: 1 } });
  for (const name of ['wait', 'ask', 'count']) peer.send({ id: name, method: name });
  await peer.next(({ method: name }) => name === '$/stream');
  peer.output.end();
  const { seen } = peer;
  await until(() => seen.closed.length === 1);
  assert.deepEqual(
    [seen.aborted, seen.askFailures, seen.finished, seen.errors],
    [['connection_lost'], ['connection_lost'], 1, []],
  );
});
