import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import { HolonError } from 'holon-runtime/protocol';
import { connectClient } from 'holon-runtime/transport';
import {
  HOLON,
  run,
  Running,
  scratchDb,
  scratchFolder,
  serve,
  smallDisk,
  until,
  without,
  withoutSmallDisk,
} from '#testing';
import { answerCallback } from '../src/callbacks.ts';

async function hosted(t, db, [command, ...args] = [process.execPath, HOLON]) {
  const options = { env: { HOME: scratchFolder() } };
  const host = new Running(command, [...args, 'serve', '--db', db, '--json', '--port', '0'], options);
  t.after(() => (host.child.kill(), host.finished));
  await until(() => host.stdout.includes('\n'));
  const { origin } = new URL(JSON.parse(host.stdout).data.web);
  const say = async (name) =>
    JSON.parse((await run(command, [...args, name, '--db', db, '--json'], options)).stdout).data;

  /** What `/healthz`, `status` and `doctor` each say is wrong. */
  return async function verdicts() {
    const [health, status, doctor] = await Promise.all([
      fetch(`${origin}/healthz`, { headers: { connection: 'close' } }),
      say('status'),
      say('doctor'),
    ]);
    const { reasons = [] } = await health.json();
    assert.deepEqual([health.ok, !status.degraded, doctor.ok], Array(3).fill(reasons.length === 0));
    assert(!reasons.join().includes(db), 'Anybody may ask for /healthz.');
    return [
      reasons,
      status.degradedReasons,
      doctor.checks.filter((check) => check.status === 'failed').map(({ detail }) => detail),
    ].map(String);
  };
}

test('/healthz, status and doctor all say that the lock is stuck, and then that all is well', async (t) => {
  const db = scratchDb();
  const verdicts = await hosted(t, db);
  const holder = new Database(db).exec('BEGIN IMMEDIATE');
  for (const verdict of await verdicts().finally(() => holder.close()))
    assert.match(verdict, /held the write lock/);
  assert.deepEqual(await verdicts(), ['', '', '']);
});

test('all three say that the disk is full, and then that all is well', {
  skip: withoutSmallDisk(),
}, async (t) => {
  const disk = await smallDisk();
  t.after(() => disk.close());
  const verdicts = await hosted(t, join(disk.folder, 'holon.db'), disk.holon);
  disk.fill();
  for (const verdict of await verdicts()) assert.match(verdict, /disk is full/);
  disk.free();
  assert.deepEqual(await verdicts(), ['', '', '']);
});

test('all three say that the host’s file was deleted', async (t) => {
  const db = scratchDb();
  const verdicts = await hosted(t, db);
  rmSync(db);
  for (const verdict of await verdicts()) assert.match(verdict, /file was deleted/);
});

test('a host that is out of file descriptors fails the step, and goes on', {
  skip: without('prlimit'),
}, async (t) => {
  const host = await serve(scratchDb(), ['--autonomy', 'unrestricted']);
  t.after(host.stop);
  const client = await connectClient({ url: `unix://${host.socket}` });
  t.after(() => client.close());
  const { call } = client;
  const steps = [{ key: 'a', kind: 'capability', capability: 'process/exec', input: { argv: ['true'] } }];
  await call('workflow-definition/create', { id: 'd', name: 'D', steps });
  const finished = async () =>
    call('workflow-run/read', {
      id: (await call('workflow-run/create', { definitionId: 'd' })).id,
      waitMs: 20_000,
    });
  const limit = (files) => run('prlimit', [`--pid=${host.running.child.pid}`, `--nofile=${files}:`]);
  await finished();
  await limit(8);
  assert.match((await finished()).error.message, /could not be started.*EMFILE/);
  await limit(1024);
  assert.equal((await finished()).status, 'succeeded');
});

test('a callback whose commit has an unknown outcome is answered with 503', async () => {
  const request = Object.assign(Readable.from([Buffer.from('{}')]), { method: 'POST', headers: {} });
  const lost = new HolonError(
    'connection_lost',
    'The connection to the database was lost during a commit: postgres://db',
  );
  const { status, body } = await answerCallback(request, 'token', { call: () => Promise.reject(lost) });
  assert.deepEqual([status, body.includes('Idempotency-Key'), body.includes('postgres')], [503, true, false]);
});
