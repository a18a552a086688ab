import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createDispatcher, method, Type } from 'holon-runtime/protocol';
import { WebSocket, WebSocketServer } from 'ws';
import { limitsForFrame } from '#protocol';
import { until } from '#testing';
import { HolonConnection, WebSocketChannel } from '#transport';

const MiB = 1024 * 1024;

async function connect(t) {
  const text = method({
    summary: 'Make a text.',
    effect: 'read',
    params: Type.Object({ length: Type.Integer() }),
    result: Type.String(),
    example: { length: 1 },
  });
  const peer = { made: 0, replies: [] };
  const handlers = { text: ({ length }) => (peer.made++, 'x'.repeat(length)) };
  const dispatcher = createDispatcher({ name: 'texts', version: '1', methods: { text }, handlers });
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  const socket = new WebSocket(`ws://127.0.0.1:${server.address().port}`);
  t.after(() => (socket.terminate(), server.close()));
  const [[served]] = await Promise.all([once(server, 'connection'), once(socket, 'open')]);
  const options = { kind: 'websocket', limits: limitsForFrame(2 * MiB), onError: assert.ifError };
  const connection = new HolonConnection(dispatcher, new WebSocketChannel(served), options);
  socket.on('message', (message) => peer.replies.push(JSON.parse(message)));
  const send = (id, method, params) =>
    socket.send(JSON.stringify({ jsonrpc: '2.0', id, method, params }, null, 1));
  send(0, 'runtime/initialize');
  await until(() => peer.replies.shift());
  return Object.assign(peer, { socket, connection, send });
}

test('each message is one frame, and a bad one costs only itself', async (t) => {
  const { socket, send, replies } = await connect(t);
  for (const message of ['', ' \n', '{"a":\n1}\n{"b":2}', Buffer.from([0xff]), `"${'x'.repeat(2 * MiB)}"`])
    socket.send(message);
  send(1, 'text', { length: 2 });
  await until(() => replies.length === 4);
  assert.deepEqual(
    replies.map(({ error, result }) => error?.data.kind ?? result),
    ['parse_error', 'parse_error', 'frame_too_large', 'xx'],
  );
});

test('a peer that stops reading pauses its calls, and gets every reply in order when it goes on', async (t) => {
  const peer = await connect(t);
  const ids = Array.from({ length: 100 }, (_, n) => n + 1);
  peer.socket.pause();
  for (const id of ids) peer.send(id, 'text', { length: MiB });
  await until(() => peer.made > 0);
  await sleep(300);
  assert(peer.made < 50, `${peer.made} replies were made.`);
  peer.socket.resume();
  await until(() => peer.replies.length === ids.length);
  assert.deepEqual(
    peer.replies.map(({ id }) => id),
    ids,
  );
});

test('a connection ends when its peer goes with replies unread', async (t) => {
  const peer = await connect(t);
  peer.socket.pause();
  for (let id = 1; id <= 100; id++) peer.send(id, 'text', { length: MiB });
  await until(() => peer.made > 0);
  peer.socket.terminate();
  await peer.connection.done;
  assert.equal(peer.connection.counters.responses, peer.connection.counters.requests);
});
