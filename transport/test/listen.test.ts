import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { connectWebSocket } from 'holon-runtime/rpc';
import { connectClient, listen } from 'holon-runtime/transport';
import { WebSocket } from 'ws';
import { certificate, refusal, runtimeWithGoal, scratchFolder, until, without } from '#testing';
import { collect, rawPeer, sample, sampleServer } from './sample.ts';

const users = new Map([
  ['editor-token', { identity: 'editor', access: 'full' }],
  ['reader-token', { identity: 'reader', access: 'read-only' }],
]);
const authenticate = (token) => users.get(token);
const [TCP, WS] = ['tcp://127.0.0.1:0', 'ws://127.0.0.1:0'];

async function serve(t, options, changes = {}) {
  const { dispatcher, seen, onError } = sampleServer(changes);
  const server = await listen(dispatcher, { authenticate, onError, ...options });
  t.after(() => server.close());
  async function client(url, token, more = {}) {
    const opened = await connectClient({ contract: { ...sample, ...changes }, url, token, ...more });
    t.after(() => opened.close());
    return opened;
  }
  return { server, seen, client };
}

for (const [name, handshake] of [
  ['Holon’s handshake', undefined],
  ['none', false],
]) {
  test(`with ${name}, every kind of address calls, streams and is called back, all at once`, {
    skip: without('openssl'),
  }, async (t) => {
    const [cert, key] = [certificate()]
      .flatMap((files) => [files.cert, files.key])
      .map((path) => readFileSync(path, 'utf8'));
    const socket = join(scratchFolder(), 's');
    const urls = [TCP, WS, 'tls://127.0.0.1:0', 'wss://127.0.0.1:0/rpc', `unix://${socket}`];
    const { server, client, seen } = await serve(t, { urls, tls: { cert, key } }, { handshake });
    assert.equal(statSync(socket).mode & 0o777, 0o600);
    const clients = await Promise.all(
      server.urls.map((url) => client(url, 'editor-token', { ca: cert, handlers: { question: () => url } })),
    );
    for (const [index, one] of clients.entries()) {
      assert.equal(await one.call('ask'), server.urls[index]);
      assert.equal((await collect(one.stream('count', { to: 2000, pad: 500 }))).length, 2000);
      assert.deepEqual(await one.call('whoami'), index === 4 ? [null, null] : ['editor', 'editor']);
    }
    const answers = await Promise.all(server.peers.map((peer) => peer.call('question')));
    assert.deepEqual(new Set(answers), new Set(server.urls));
    await server.close();
    for (const one of clients) assert.equal((await one.closed).kind, 'connection_lost');
    assert.deepEqual([seen.closed.length, seen.errors, server.peers], [5, [], []]);
  });

  test(`with ${name}, a token decides what a client reaches`, async (t) => {
    const { server, client } = await serve(t, { urls: [TCP, WS] }, { handshake });
    const shared = await serve(
      t,
      { urls: [TCP], authenticate: undefined, token: 'reader-token' },
      { handshake },
    );
    for (const url of [...server.urls, ...shared.server.urls]) {
      await refusal(client(url, 'wrong'), 'remote_auth_invalid');
      const reader = await client(url, 'reader-token');
      assert.deepEqual(await collect(reader.stream('count', { to: 2 })), [0, 1]);
      // A write in the scope, a read outside it, and a name that does not exist.
      for (const closed of ['save', 'notes', 'missing'])
        await refusal(reader.call(closed), 'remote_forbidden');
    }
    assert.equal(server.counters.remoteForbidden, 6);
  });

  test(`with ${name}, a client that has not authenticated is sent no notification, call or item`, async (t) => {
    const state = ({ peer }) => (peer.notify('news'), {});
    const methods = Object.fromEntries(
      Object.entries(sample.methods).map(([key, one]) => [
        key,
        ['ask', 'count'].includes(key) ? { ...one, effect: 'read', beforeInitialize: 'always' } : one,
      ]),
    );
    const { server, seen } = await serve(t, { urls: [TCP] }, { handshake, state, methods });
    const socket = connect(Number(new URL(server.urls[0]).port), '127.0.0.1');
    const stranger = rawPeer(socket, socket);
    for (const open of ['tell', 'ask', 'count']) await stranger.call(open);
    assert.equal(
      await stranger.call('echo'),
      handshake === false ? 'remote_auth_required' : 'not_initialized',
    );
    assert.deepEqual([server.peers, stranger.received, seen.yielded], [[], [], 0]);
    await server.close();
    assert(seen.closed.length <= 1);
  });
}

test('listen refuses what is unsafe or wrong, and then listens on nothing', async (t) => {
  const { dispatcher } = sampleServer();
  const file = join(scratchFolder(), 'file');
  writeFileSync(file, 'kept');
  for (const [path, options] of [
    ['/token', { urls: [TCP] }],
    ['/token', { urls: [WS], token: ' ' }],
    ['/token', { urls: [TCP], token: 'x', authenticate }],
    ['/urls', { urls: ['tcp://0.0.0.0:0'], authenticate }],
    ['/urls', { authenticate }],
    ['/urls/1', { urls: [TCP, 'http://127.0.0.1:0'], authenticate }],
    ['/tls', { urls: ['tls://127.0.0.1:0'], authenticate }],
    ['/origins/0', { urls: [WS], authenticate, origins: ['*'] }],
  ])
    assert.equal((await refusal(listen(dispatcher, options), 'invalid_params')).issues[0].path, path);

  const { server } = await serve(t, { urls: [TCP] });
  await refusal(listen(dispatcher, { urls: [WS, server.urls[0]], authenticate }), 'conflict');
  await refusal(listen(dispatcher, { urls: [`unix://${file}`] }), 'conflict');
  assert.equal(readFileSync(file, 'utf8'), 'kept');
});

test('a WebSocket on a server of one’s own takes only the pages that are named', async (t) => {
  const http = createServer((_, response) => response.end('mine'));
  await once(http.listen(0, '127.0.0.1'), 'listening');
  t.after(() => http.close().closeAllConnections());
  await serve(t, { http: { server: http, path: '/rpc' }, origins: ['https://app.example'] });
  const address = `127.0.0.1:${http.address().port}`;
  const from = (origin, path = '/rpc', token = 'editor-token') =>
    connectWebSocket({
      contract: sample,
      url: `ws://${address}${path}`,
      token,
      WebSocket: class extends WebSocket {
        constructor(url) {
          super(url, { origin });
        }
      },
    });

  const page = await from('https://app.example');
  assert.deepEqual(await page.call('whoami'), ['editor', 'editor']);
  await page.close();
  assert.match((await refusal(from('https://other.example'), 'connection_lost')).message, /403/);
  await refusal(from('https://app.example', '/other'), 'connection_lost');
  await refusal(from('https://app.example', '/rpc', 'wrong'), 'remote_auth_invalid');
  assert.equal(await (await fetch(`http://${address}`)).text(), 'mine');
});

test('what every object inherits is no grant', async (t) => {
  const { server, client } = await serve(t, { urls: [TCP, WS], authenticate: (token) => ({})[token] });
  for (const url of server.urls) await refusal(client(url, 'constructor'), 'remote_auth_invalid');
});

test('a client that closes gets its replies, and its notifications are handled, on a WebSocket too', async (t) => {
  const { server, client, seen } = await serve(t, { urls: [TCP, WS] });
  for (const [index, url] of server.urls.entries()) {
    const one = await client(url, 'editor-token');
    const saving = one.call('save', { ms: 50 });
    for (let value = 0; value < 1500; value++) one.notify('note', { value });
    await one.close();
    assert.equal(await saving, null);
    await until(() => seen.closed[index]);
    assert.equal(seen.closed[index].notes.length, 1501);
  }
});

test('a server that closes starts none of the calls that were queued', async (t) => {
  let started = 0;
  const save = (_, { signal }) => (started++, once(signal, 'abort'));
  const { server, client } = await serve(t, { urls: [TCP] }, { handlers: { save } });
  const one = await client(server.urls[0], 'editor-token');
  const outcomes = Promise.allSettled([one.call('save'), one.call('save'), one.call('save')]);
  await until(() => started === 1);
  await server.close();
  assert.deepEqual(
    [(await outcomes).map(({ reason }) => reason?.kind), started],
    [[undefined, 'connection_lost', 'connection_lost'], 1],
  );
});

test('an authenticate that throws lets nobody in, and tells only onError why', async (t) => {
  const { server, client, seen } = await serve(t, {
    urls: [TCP, WS],
    authenticate: () => assert.fail('a secret'),
  });
  for (const url of server.urls)
    await assert.rejects(client(url, 'x'), ({ message }) => !message.includes('secret'));
  assert.deepEqual(
    seen.errors.map(({ message }) => message),
    ['a secret', 'a secret'],
  );
});

test('a runtime serves many readers with a token, and a writer whom authenticate names', async (t) => {
  const runtime = await runtimeWithGoal(t);
  const server = await listen(runtime, { urls: [TCP, WS], authenticate });
  t.after(() => server.close());
  for (const url of server.urls) {
    const [editor, reader] = await Promise.all(
      [...users.keys()].map((token) => connectClient({ url, token })),
    );
    assert.deepEqual([editor.handshake.access, reader.handshake.access], ['full', 'read-only']);
    const { id } = await editor.call('goal/create', { title: url });
    assert.equal((await reader.call('goal/read', { id })).title, url);
    await refusal(reader.call('goal/delete', { id }), 'remote_forbidden');
    await Promise.all([editor.close(), reader.close()]);
  }
  await until(() => server.peers.length === 0);
});
