import assert from 'node:assert/strict';
import { copyFileSync, renameSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import { method, Type } from 'holon-runtime/protocol';
import { Runtime } from 'holon-runtime/runtime-core';
import { holon, note, refusal, run, runtimeWithGoal, scratchDb } from '#testing';

const append = ({ call }) => call('session-event/append', { goalId: 'g', events: [note(1)] });

async function embedding(t, handler) {
  const definition = method({
    summary: 'Pay.',
    effect: 'execute',
    params: Type.Object({}),
    result: Type.Unknown(),
    example: {},
  });
  const runtime = await runtimeWithGoal(t, scratchDb(), {
    lockWaitMs: 30,
    methods: { 'acme/pay': definition },
    handlers: { 'acme/pay': (_, context) => handler(context, runtime) },
  });
  const outside = new Database(runtime.path);
  t.after(() => outside.close());
  const lockFor = (ms) => (outside.exec('BEGIN IMMEDIATE'), setTimeout(() => outside.exec('COMMIT'), ms));
  return { runtime, lockFor, pay: () => runtime.call('acme/pay', { operationId: 'once' }) };
}

for (const [when, afterPaying] of Object.entries({
  'its result': () => 'paid',
  'a call that it makes': (context) => append(context).then(() => 'paid'),
})) {
  test(`an embedder’s execute runs once, though the lock is taken before ${when} is stored`, async (t) => {
    let payments = 0;
    const { lockFor, pay } = await embedding(
      t,
      (context) => (payments++, lockFor(300), afterPaying(context)),
    );
    assert.deepEqual([await pay(), await pay(), payments], ['paid', 'paid', 1]);
  });
}

test('an execute that lets a busy database through is not busy, and keeps its receipt', async (t) => {
  let payments = 0;
  const { lockFor, pay, runtime } = await embedding(
    t,
    (_, outer) => (payments++, lockFor(100), append(outer)),
  );
  assert.equal((await refusal(pay(), 'storage_failed')).retriable, false);
  while (!(await append(runtime).catch(() => false)));
  await refusal(pay(), 'invalid_state');
  assert.equal(payments, 1);
});

const harms = {
  deleted: (path) => rmSync(path),
  'replaced by another': (path, other) => renameSync(other, path),
  'overwritten by another': (path, other) => copyFileSync(other, path),
  'left without its WAL': (path) => rmSync(`${path}-wal`),
};
for (const [what, harm] of Object.entries(harms)) {
  test(`no write is acknowledged once the file is ${what}`, async (t) => {
    const [runtime, other] = [await runtimeWithGoal(t), scratchDb()];
    await holon(['initialize', '--db', other]);
    harm(runtime.path, other);
    assert.match(
      (await refusal(append(runtime), 'storage_failed')).message,
      /deleted|replaced|changed by another/,
    );
    const { degraded, degradedReasons } = await runtime.call('runtime/status');
    assert.deepEqual([degraded, degradedReasons[0].includes(runtime.path)], [true, true]);
  });
}

test('the checkpoints and rewrites of other processes are no harm to the file', async (t) => {
  const runtime = await runtimeWithGoal(t);
  const other = await Runtime.open(runtime.path, { config: false });
  t.after(() => other.close());
  const outside = new Database(runtime.path);
  t.after(() => outside.close());
  for (const mode of ['PASSIVE', 'TRUNCATE', 'RESTART', 'TRUNCATE', 'FULL']) {
    await other.call('goal/create', { id: 'brief', title: 'Brief' });
    await other.call('session-artifact/create', {
      goalId: 'brief',
      kind: 'log',
      name: 'Log',
      text: 'x'.repeat(5e6),
    });
    await append(runtime);
    await other.call('goal/delete', { id: 'brief' });
    await append(runtime);
    outside.pragma(`wal_checkpoint(${mode})`);
    await append(runtime);
  }
  assert.equal((await runtime.call('runtime/status')).degraded, false);
});

test('a row with bad JSON is named, found by the doctor, and can be deleted', async (t) => {
  const { call, path } = await runtimeWithGoal(t);
  await call('goal/create', { id: 'broken', title: 'Broken', metadata: {} });
  await call('workflow-definition/create', { id: 'd', name: 'D', steps: [{ key: 'a', kind: 'external' }] });
  for (const goalId of ['broken', 'g'])
    await call('workflow-run/create', { id: `of-${goalId}`, definitionId: 'd', goalId });
  new Database(path)
    .exec(
      `update goals set metadata = '{' where id = 'broken'; update workflowRuns set metadata = '{' where goalId = 'broken'`,
    )
    .close();

  assert.match((await refusal(call('goal/list'), 'storage_failed')).message, /"broken" of goals.*metadata/);
  const { code, stdout } = await holon(['doctor', '--db', path]);
  assert.deepEqual(
    [code, stdout.includes('"broken" of goals'), stdout.includes('"of-broken" of workflowRuns')],
    [1, true, true],
  );
  assert.equal((await call('workflow-run/claim-step', { workerId: 'w' })).claim.workflowRunId, 'of-g');
  await call('goal/delete', { id: 'broken' });
  assert.equal((await call('goal/list')).items.length, 1);
  assert.equal((await holon(['doctor', '--db', path])).code, 0);
});

for (const writer of ['this process', 'another process'])
  test(`a backup copied over the file is noticed, after ${writer} has started the WAL over`, async (t) => {
    const [runtime, backup] = [await runtimeWithGoal(t), scratchDb()];
    await holon(['backup', backup, '--db', runtime.path]);
    await runtime.call('goal/create', { id: 'brief', title: 'Brief' });
    await runtime.call('goal/delete', { id: 'brief' });
    if (writer === 'this process') await append(runtime);
    else await holon(['goal', 'create', '--title', 'Theirs', '--db', runtime.path]);

    // In another process, since closing the file here would drop SQLite's locks on it.
    await run('cp', [backup, runtime.path]);
    assert.equal((await refusal(append(runtime), 'storage_failed')).details.applied, false);
  });

test('a run with a damaged input holds up no other on its queue', async (t) => {
  const { call, path } = await runtimeWithGoal(t);
  const steps = [{ key: 'a', kind: 'external', input: { $from: '/input' } }];
  await call('workflow-definition/create', { id: 'd', name: 'D', steps });
  for (const id of ['bad', 'good']) await call('workflow-run/create', { id, definitionId: 'd', input: id });
  new Database(path).exec(`update workflowValues set value = '{' where workflowRunId = 'bad'`).close();
  assert.equal((await call('workflow-run/claim-step', { workerId: 'w' })).claim.input, 'good');
});
