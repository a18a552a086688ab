import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { test } from 'node:test';
import { connectClient, listenTcp, memoryClient, spawnClient } from 'holon-runtime/transport';
import { note, refusal, runtimeWithGoal, scratchDb } from '#testing';

const token = 'correct horse';
const log = { goalId: 'g' };

/** A server that shakes hands, and then runs `then` for the next request. */
const scripted = (then) =>
  spawnClient({
    command: process.execPath,
    args: [
      '-e',
      `const reply = (id, rest) => console.log(JSON.stringify({ jsonrpc: '2.0', id, ...rest }));
       require('readline').createInterface(process.stdin).on('line', (line) => {
         const { id, method } = JSON.parse(line);
         if (method === 'runtime/initialize') reply(id, { result: {} }); else { ${then} }
       });`,
    ],
  });

test('a spawned client pipelines, keeps large integers, and is answered in full before it closes', async () => {
  const client = await spawnClient({ db: scratchDb() });
  assert.equal(client.handshake.access, 'full');
  const calls = Array.from({ length: 500 }, (_, n) =>
    client.call('goal/create', { title: `Goal ${n}`, metadata: { big: 2n ** 64n } }),
  );
  await client.close();
  assert.deepEqual((await Promise.all(calls))[499].metadata, { big: '18446744073709551616' });
  await refusal(client.call('goal/list'), 'connection_lost');
});

test('what the server could not answer by id is refused before it is sent', async () => {
  const client = await spawnClient({ db: scratchDb(), args: ['--max-frame-bytes', '2048'] });
  await refusal(client.call('goal/create', { title: 'é'.repeat(1024) }), 'frame_too_large');
  await refusal(
    client.call('goal/create', {
      title: 't',
      metadata: JSON.parse(`${'{"a":'.repeat(200)}1${'}'.repeat(200)}`),
    }),
    'invalid_request',
  );
  assert.equal((await client.call('transport/status')).counters.requests, 1);
  await client.close();
});

test('a server that has lost its own database says so, and the client goes on', async () => {
  const client = await scripted(
    `reply(id, { error: { code: -32097, message: 'No database.', data: { kind: 'connection_lost' } } });`,
  );
  for (let calls = 0; calls < 2; calls++)
    assert.equal((await refusal(client.call('goal/list'), 'connection_lost')).message, 'No database.');
  await client.close();
});

test('a signal cancels a wait on the server', async () => {
  const client = await spawnClient({ db: scratchDb() });
  await client.call('goal/create', { id: 'g', title: 'Goal' });
  await refusal(
    client.call('session-event/list', { ...log, waitMs: 60_000 }, { signal: AbortSignal.timeout(20) }),
    'cancelled',
  );
  await client.close();
});

test('when the child dies, pending and later calls fail with its stderr', async () => {
  const client = await scripted(`console.error('out of cheese'); process.exit(3);`);
  for (let n = 0; n < 2; n++) {
    const { details } = await refusal(client.call('goal/list'), 'connection_lost');
    assert.deepEqual(details, { exitCode: 3, signal: null, stderr: 'out of cheese\n' });
  }
  await client.close();
});

test('a reply that came just before the child exited is delivered, and noise is skipped', async () => {
  const client = await scripted(`console.log('hello\\nnull'); reply(id, { result: 7 }); process.exit();`);
  assert.equal(await client.call('goal/list'), 7);
  await client.close();
});

test('an error that names no request fails the calls instead of leaving one hanging', async () => {
  const client = await scripted(`reply(null, { error: { code: -32700, message: 'What?' } });`);
  await refusal(client.call('goal/list'), 'connection_lost');
  await client.close();
});

test('an error kind from a newer server is passed on', async () => {
  const client = await scripted(
    `reply(id, { error: { code: 2999, message: 'New', data: { kind: 'novel', retriable: true } } });`,
  );
  await assert.rejects(client.call('goal/list'), {
    name: 'HolonError',
    kind: 'novel',
    code: 2999,
    retriable: true,
  });
  await client.close();
});

test('a missing program, a silent one and a foreign database each fail the spawn', async () => {
  await refusal(spawnClient({ command: scratchDb() }), 'connection_lost');
  await refusal(
    spawnClient({
      command: process.execPath,
      args: ['-e', 'setTimeout(() => {}, 60000)'],
      connectTimeoutMs: 100,
    }),
    'connection_lost',
  );
  const db = scratchDb();
  writeFileSync(db, 'Not a database');
  await refusal(spawnClient({ db }), 'storage_failed');
});

test('a wrong token, a bad URL and a closed port are each refused by kind', async (t) => {
  const listener = await listenTcp(await runtimeWithGoal(t), { token });
  await refusal(connectClient({ url: listener.url, token: 'wrong' }), 'remote_auth_invalid');
  assert.equal((await listener.done).counters.remoteAuthFailures, 1);
  await refusal(connectClient({ url: listener.url, token }), 'connection_lost');
  for (const url of [listener.address, 'tcp://localhost', 'tcp://127.0.0.1:99999'])
    await refusal(connectClient({ url, token }), 'invalid_params');
});

test('follow resumes after a drop with nothing missed or repeated, and gives up in the end', async (t) => {
  const runtime = await runtimeWithGoal(t);
  const append = (n) => runtime.call('session-event/append', { ...log, events: [note(n)] });
  let listener = await listenTcp(runtime, { token, bind: 'localhost:0' });
  const client = await connectClient({ url: listener.url, token: `${token}\n`, reconnectMs: 1000 });
  const events = client.follow('session-event/list', log);
  const next = async () => (await events.next()).value.payload.n;
  await append(1);
  assert.equal(await next(), 1);

  const second = next();
  await listener.close();
  await append(2);
  await append(3);
  listener = await listenTcp(runtime, { token, bind: listener.address });
  assert.deepEqual([await second, await next()], [2, 3]);

  assert.equal((await listener.close()).reason, 'closed');
  await refusal(next(), 'connection_lost');
  await client.close();
});

test('closing ends a follow quietly', async (t) => {
  const listener = await listenTcp(await runtimeWithGoal(t), { token });
  const client = await connectClient({ url: listener.url, token });
  const next = client.follow('session-event/list', log).next();
  await client.close();
  assert.equal((await next).done, true);
  assert.equal((await listener.done).reason, 'max-sessions');
});

test('a listener refuses bad options before it binds, and a port that is taken', async (t) => {
  const runtime = await runtimeWithGoal(t);
  for (const options of [
    { token: ' \n' },
    { token, maxSessions: 1.5 },
    { token, bind: '0.0.0.0:0' },
    { token, bind: '7070' },
    { token, maxFrameBytes: 10 },
  ]) {
    await refusal(listenTcp(runtime, options), 'invalid_params');
  }
  const taken = createServer().listen(0, '127.0.0.1');
  await once(taken, 'listening');
  await refusal(listenTcp(runtime, { token, bind: `127.0.0.1:${taken.address().port}` }), 'conflict');
  taken.close();
});

test('a signal ends a call that is waiting to reconnect', async (t) => {
  const listener = await listenTcp(await runtimeWithGoal(t), { token, maxSessions: Infinity });
  const first = await connectClient({ url: listener.url, token });
  await first.call('transport/close');
  const second = await connectClient({ url: listener.url, token });
  const events = first.follow('session-event/list', log, { signal: AbortSignal.timeout(200) });
  assert.equal((await events.next()).done, true);
  await refusal(second.call(undefined), 'method_not_found');
  await Promise.all([first.close(), second.close(), listener.close()]);
});

test('a record that was stored under a larger frame limit can still be ended', async (t) => {
  const runtime = await runtimeWithGoal(t);
  await runtime.call('turn/start', { ...log, id: 't', input: 'x'.repeat(100_000) });
  const client = await memoryClient(runtime, { maxFrameBytes: 4096 });
  const { details } = await refusal(
    client.call('turn/set-status', { id: 't', status: 'failed' }),
    'frame_too_large',
  );
  assert.deepEqual(
    [details.applied, (await runtime.call('turn/read', { id: 't' })).status],
    [true, 'failed'],
  );
  await client.close();
});
