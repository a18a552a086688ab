/** The database fails at the moment when a side effect has just finished. */
import assert from 'node:assert/strict';
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { runWorker, spawnClient } from 'holon-runtime/transport';
import { HOLON, scratchDb, scratchFolder, smallDisk, until } from '#testing';

interface Fault {
  readonly holon: readonly [string, ...string[]];
  readonly db: string;
  readonly lastsMs: number;
  begin(): void;
  end(): void;
}

/** Longer than any write waits for the lock by itself. */
export async function lockAfterEffect(): Promise<string> {
  const db = scratchDb();
  let holder: Database.Database | undefined;
  await afterEffect({
    holon: [process.execPath, HOLON],
    db,
    lastsMs: 11_000,
    begin: () => (holder = new Database(db)).exec('BEGIN IMMEDIATE'),
    end: () => holder?.close(),
  });
  return 'The write lock was held for 11 s as three side effects ended. Each ran once, and its outcome was stored.';
}

/** Longer than a worker repeats a call that is merely busy. */
export async function fullDiskAfterEffect(): Promise<string> {
  const disk = await smallDisk();
  await afterEffect({
    holon: disk.holon,
    db: join(disk.folder, 'holon.db'),
    lastsMs: 4000,
    begin: () => disk.fill(),
    end: () => disk.free(),
  }).finally(() => disk.close());
  return 'The disk was full for 4 s as three side effects ended. Each ran once, and its outcome was stored.';
}

/** A plan's step, a workflow's step and a worker's step all start, and end only once the fault has begun. */
async function afterEffect(fault: Fault): Promise<void> {
  const folder = scratchFolder();
  const [log, go] = [join(folder, 'log'), join(folder, 'go')];
  const lines = (): string[] => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n').sort() : []);
  const program = (name: string): { argv: string[] } => ({
    argv: [
      'sh',
      '-c',
      'echo "$0 started" >> "$1"; until [ -e "$2" ]; do sleep 0.02; done; echo "$0 done" >> "$1"; echo "$0"',
      name,
      log,
      go,
    ],
  });
  const [command, ...args] = fault.holon;
  const holon = await spawnClient({
    command,
    args: [...args, 'transport', 'stdio', '--autonomy', 'unrestricted'],
    db: fault.db,
    env: { ...process.env, HOME: folder },
  });
  const { call } = holon;
  const stop = new AbortController();
  try {
    await call('goal/create', { id: 'g', title: 'Pay', autoEndToEnd: true });
    await call('plan/create', {
      id: 'p',
      goalId: 'g',
      title: 'Pay',
      steps: [{ key: 'a', title: 'Pay', capability: 'process/exec', input: program('plan') }],
    });
    await call('run/create', { id: 'r', planId: 'p' });
    await call('workflow-definition/create', {
      id: 'd',
      name: 'Pay',
      steps: [
        { key: 'own', kind: 'capability', capability: 'process/exec', input: program('workflow') },
        { key: 'theirs', kind: 'external' },
      ],
    });
    await call('workflow-run/create', { id: 'w', definitionId: 'd' });

    async function handler(): Promise<string> {
      appendFileSync(log, 'worker started\n');
      await until(() => existsSync(go));
      appendFileSync(log, 'worker done\n');
      return 'worker';
    }
    const working = runWorker(holon, { handler, signal: stop.signal });
    const executing = Promise.all([
      call('run/execute', { id: 'r', operationId: 'plan' }),
      call('workflow-run/execute-ready', { id: 'w', operationId: 'workflow' }),
    ]);
    const settled = Promise.allSettled([working, executing]);
    await until(() => lines().length === 3);
    fault.begin();
    writeFileSync(go, '');
    await sleep(fault.lastsMs);
    fault.end();

    assert.equal((await executing)[0].status, 'succeeded');
    const run = await call('workflow-run/read', { id: 'w', stepKey: 'own', waitMs: 20_000 });
    assert.deepEqual([run.status, (run.output as { stdout: string }).stdout], ['succeeded', 'workflow\n']);
    assert.equal((await call('workflow-run/read', { id: 'w', stepKey: 'theirs' })).output, 'worker');
    for (const id of ['plan', 'workflow'])
      assert((await call('operation/read', { id })).result, `The receipt of the ${id} is gone.`);
    assert.deepEqual(
      lines(),
      ['plan', 'worker', 'workflow'].flatMap((name) => [`${name} done`, `${name} started`]),
    );
    stop.abort();
    await settled;
    await working;
  } finally {
    stop.abort();
    await holon.close();
  }
}
