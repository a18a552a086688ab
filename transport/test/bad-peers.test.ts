/** A peer that misbehaves costs bounded memory, and harms no other connection. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { connectClient, listen } from 'holon-runtime/transport';
import { frame, refusal, until } from '#testing';
import { collect, rawPeer, sample, sampleServer } from './sample.ts';

const contract = { ...sample, handshake: false };

/** When the test ends, a client that connected first is still served, and the server has reported no bug. */
async function badClient(t, handlers) {
  const { dispatcher, seen, onError } = sampleServer({ handshake: false, handlers });
  const server = await listen(dispatcher, {
    urls: ['tcp://127.0.0.1:0'],
    authenticate: (identity) => ({ identity, access: 'full' }),
    onError,
  });
  const bystander = await connectClient({ contract, url: server.urls[0], token: 'good' });
  const socket = connect(Number(new URL(server.urls[0]).port), '127.0.0.1').on('error', () => {});
  const peer = rawPeer(socket, socket);
  await peer.call('$/authenticate', { token: 'bad' });
  t.after(async () => {
    const answer = await bystander.call('echo', { value: 'served' }).catch(String);
    socket.destroy();
    await Promise.all([bystander.close(), server.close()]);
    assert.deepEqual([answer, seen.errors], ['served', []]);
  });
  return { ...peer, socket, seen, server, asPeer: server.peers.find(({ identity }) => identity === 'bad') };
}

async function badServer(t, handlers) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const opening = connectClient({
    contract,
    url: `tcp://127.0.0.1:${server.address().port}`,
    token: 'x',
    handlers,
  });
  const [socket] = await once(server, 'connection');
  const peer = rawPeer(
    socket.on('error', () => {}),
    socket,
  );
  const requestFor = (name) => peer.next(({ method }) => method === name);
  peer.send({ id: (await requestFor('$/authenticate')).id, result: {} });
  const client = await opening;
  t.after(() => (socket.destroy(), server.close(), client.close()));
  return { ...peer, socket, client, requestFor };
}

test('a client that never answers is kept to 1,024 calls, which end when it goes', async (t) => {
  const { asPeer, socket } = await badClient(t);
  const calls = Array.from({ length: 1024 }, () => asPeer.call('question').catch(({ kind }) => kind));
  await refusal(asPeer.call('question'), 'busy');
  socket.destroy();
  assert.deepEqual(new Set(await Promise.all(calls)), new Set(['connection_lost']));
});

test('a second answer, and one to an unknown id, are dropped without a word', async (t) => {
  const client = await badClient(t);
  const asking = client.call('ask');
  const { id } = await client.next(({ method }) => method === 'question');
  for (const reply of [
    { id: String(id), result: 'text id' },
    { id: 99, error: 5 },
    { id: null, result: 0 },
    { id, result: 'first' },
    { id, result: 'second' },
  ])
    client.send(reply);
  assert.equal(await asking, 'first');
  assert.equal(await client.call('echo', { value: 1 }), 1);
  assert.deepEqual(client.received, []);

  const server = await badServer(t);
  const calling = server.client.call('echo');
  const request = await server.requestFor('echo');
  server.socket.write('a stray log line\n');
  server.send({ method: '$/stream', params: { id: request.id, items: [1] } });
  for (const reply of [
    { id: 99, result: 0 },
    { id: request.id, result: 'first' },
    { id: request.id, result: 'second' },
  ])
    server.send(reply);
  assert.equal(await calling, 'first');
  await refusal(server.client.call('echo', {}, { timeoutMs: 20 }), 'timed_out');
});

test('a flood of notifications is read no faster than it is handled', async (t) => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  let handled = 0;
  const client = await badClient(t, { note: () => held.then(() => handled++) });
  const line = frame(undefined, 'note', { value: 'x'.repeat(1000) });
  for (let n = 0; n < 50_000; n++) client.socket.write(line);
  await sleep(300);
  assert(client.socket.writableLength > 25_000_000);
  release();
  await client.call('echo');
  assert.equal(handled, 50_000);
});

test('a client that reads nothing pauses its stream, and is dropped once notifications pile up', async (t) => {
  const { socket, send, seen, asPeer, server } = await badClient(t);
  socket.pause();
  send({ id: 1, method: 'count', params: { pad: 1000 } });
  for (let before = -1; before !== seen.yielded || before === 0; await sleep(200)) before = seen.yielded;
  assert(seen.yielded < 20_000, `${seen.yielded}`);
  for (let n = 0; n < 40; n++) asPeer.notify('news', { value: 'x'.repeat(1_000_000) });
  await until(() => seen.closed.length === 1);
  assert.deepEqual([seen.finished, server.peers.length], [1, 1]);
});

test('a peer that vanishes in mid-stream ends the generator, or the loop', async (t) => {
  const client = await badClient(t);
  client.send({ id: 1, method: 'count' });
  await client.next(({ method }) => method === '$/stream');
  client.socket.resetAndDestroy();
  await until(() => client.seen.finished === 1 && client.seen.closed.length === 1);

  const server = await badServer(t);
  const stream = server.client.stream('count');
  server.send({ method: '$/stream', params: { id: (await server.requestFor('count')).id, items: ['only'] } });
  server.socket.end('{"jsonrpc":"2.0","method":"$/str');
  assert.equal((await stream.next()).value, 'only');
  await refusal(stream.next(), 'connection_lost');
});

test('a stream whose server ignores credits is given up, and the connection goes on', async (t) => {
  const { client, send, requestFor } = await badServer(t);
  const stream = client.stream('count');
  const { id } = await requestFor('count');
  for (let n = 0; n < 200; n++) send({ method: '$/stream', params: { id, items: ['x'.repeat(100_000)] } });
  assert.deepEqual((await requestFor('$/cancelRequest')).params, { id });
  await refusal(collect(stream), 'busy');
  const calling = client.call('echo');
  send({ id: (await requestFor('echo')).id, result: 'on' });
  assert.equal(await calling, 'on');
});

test('a server that floods a client’s slow handlers gets busy for its calls, and is dropped for its notifications', async (t) => {
  let started = 0;
  const never = () => (started++, new Promise(() => {}));
  const { client, send, next } = await badServer(t, { question: never, news: never });
  for (let id = 0; id <= 1024; id++) send({ id, method: 'question' });
  assert.equal((await next(({ id }) => id === 1024)).error.data.kind, 'busy');
  for (let n = 0; n < 100_000; n++) send({ method: 'news' });
  assert.match((await client.closed).message, /faster than/);
  assert(started < 33_000);
});
