import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import {
  evaluate,
  frame,
  RawServer,
  refusal,
  runtimeWithGoal,
  scratchDb,
  scratchFolder,
  until,
} from '#testing';

async function started(t, steps, { input, ...options } = {}) {
  const time = { ahead: 0 };
  const clock = () => new Date(Date.now() + time.ahead);
  const runtime = await runtimeWithGoal(t, scratchDb(), { autonomy: 'unrestricted', clock, ...options });
  const root = scratchFolder();
  await runtime.call('workspace/create', { id: 'w', name: 'w', root });
  await runtime.call('goal/create', { id: 'here', title: 'In a folder', workspaceId: 'w' });
  await runtime.call('workflow-definition/create', { id: 'd', name: 'Test', steps });
  await runtime.call('workflow-run/create', { id: 'r', definitionId: 'd', goalId: 'here', input });
  const on = (verb, params = {}, callOptions = {}) =>
    runtime.call(`workflow-run/${verb}`, { id: 'r', ...params }, callOptions);
  const statuses = async () => (await on('read')).steps.map(({ status }) => status);
  return { runtime, root, time, on, statuses };
}

const capability = (key, run, more = {}) => ({
  key,
  description: '',
  effect: 'reversible',
  inputSchema: {},
  run,
  ...more,
});
const calling = (key, more = {}) => ({ key, kind: 'capability', capability: key, ...more });
const node = (key, source, more = {}) => ({
  key,
  kind: 'capability',
  capability: 'process/exec',
  input: { argv: [process.execPath, '-e', source] },
  ...more,
});

test('a worker that is killed after its side effect is not repeated without a decision', async (t) => {
  const { runtime, root, time, on, statuses } = await started(t, [{ key: 'pay', kind: 'external' }]);
  const ledger = join(root, 'ledger');
  await evaluate(`
    import { appendFileSync } from 'node:fs';
    import { Runtime } from 'holon-runtime/runtime-core';
    import { runWorker } from 'holon-runtime/transport';
    await runWorker(await Runtime.open(${JSON.stringify(runtime.path)}), {
      handler() { appendFileSync(${JSON.stringify(ledger)}, 'paid'); process.kill(process.pid, 'SIGKILL'); },
    });`);
  assert.equal(readFileSync(ledger, 'utf8'), 'paid');

  time.ahead = 31_000;
  const file = new Database(runtime.path, { readonly: true });
  t.after(() => file.close());
  const version = file.pragma('data_version', { simple: true });
  assert.deepEqual(await statuses(), ['needs-decision']);
  const [{ id }] = (await runtime.call('resume-decision/list')).items;
  assert.equal((await runtime.call('inbox/list')).items[0].id, id);
  assert.equal(file.pragma('data_version', { simple: true }), version, 'A read wrote.');

  assert.equal((await on('claim-step', { workerId: 'next' })).claim, null);
  await runtime.call('resume-decision/decide', { id, decision: 'rerun' });
  assert.equal((await on('claim-step', { workerId: 'next' })).claim.attempt, 2);
});

test('a server that is killed inside a capability leaves the finished steps finished', async (t) => {
  const { runtime, root, time, on, statuses } = await started(t, [
    node('first', `fs.appendFileSync('log', 'first ')`),
    node('second', `fs.appendFileSync('log', 'second '); process.kill(process.ppid, 'SIGKILL')`, {
      dependsOn: ['first'],
    }),
    node('third', `fs.appendFileSync('log', 'third')`, { dependsOn: ['second'] }),
  ]);
  const server = new RawServer(runtime.path, '--autonomy', 'unrestricted');
  server.write(frame(0, 'runtime/initialize') + frame(1, 'workflow-run/execute-ready', { id: 'r' }));
  await server.exited;
  server.child.stdout.destroy();

  time.ahead = 31_000;
  const { steps } = await on('execute-ready');
  assert.deepEqual(await statuses(), ['succeeded', 'needs-decision', 'pending']);
  await runtime.call('resume-decision/decide', { id: steps[1].decisionId, decision: 'skip' });
  assert.equal((await on('execute-ready')).status, 'succeeded');
  assert.equal(readFileSync(join(root, 'log'), 'utf8'), 'first second third');
});

test('an idempotent step is taken over five times, and then waits for a person', async (t) => {
  const { time, on, statuses } = await started(t, [{ key: 'a', kind: 'external', idempotent: true }]);
  let claims = 0;
  for (; (await on('claim-step', { workerId: 'dies' })).claim; time.ahead += 31_000) claims++;
  assert.deepEqual([claims, await statuses()], [6, ['needs-decision']]);
});

test('a ready step can be claimed after the clock has stepped back', async (t) => {
  const { runtime, time } = await started(t, [{ key: 'a', kind: 'external' }]);
  time.ahead = -3_600_000;
  assert.equal((await runtime.call('workflow-run/claim-step', { workerId: 'w' })).claim.stepKey, 'a');
});

test('independent capability steps run in parallel, and a slow one holds up no other branch', async (t) => {
  let open;
  const gate = new Promise((resolve) => (open = resolve));
  const capabilities = [
    capability('slow', () => gate),
    capability('quick', () => 1),
    capability('opens', () => open('opened')),
  ];
  const { on } = await started(
    t,
    [calling('slow'), calling('quick'), calling('opens', { dependsOn: ['quick'] })],
    { capabilities },
  );
  assert.equal((await on('execute-ready')).status, 'succeeded');
  assert.equal((await on('read', { stepKey: 'slow' })).output, 'opened');
});

test('two executions at once run each step once, and keep a short lease alive', async (t) => {
  const ran = [];
  const slow = capability(
    'slow',
    ({ n }) => (ran.push(n), new Promise((resolve) => setTimeout(resolve, 400))),
  );
  const steps = Array.from({ length: 40 }, (_, n) => ({ ...calling('slow'), key: `s${n}`, input: { n } }));
  const { on } = await started(t, steps, { capabilities: [slow] });
  await Promise.all([on('execute-ready', { leaseMs: 300 }), on('execute-ready', { leaseMs: 300 })]);
  assert.deepEqual([(await on('read')).status, ran.length, new Set(ran).size], ['succeeded', 40, 40]);
});

test('an attempt that takes too long is stopped, and retried after its pause', async (t) => {
  let attempts = 0;
  const hangs = capability('hangs', () => (++attempts < 3 ? new Promise(() => {}) : 'done'));
  const step = calling('hangs', { timeoutMs: 20, retry: { maxAttempts: 3, backoffMs: 60_000 } });
  const { on, time } = await started(t, [step], { capabilities: [hangs] });
  const [first] = (await on('execute-ready')).steps;
  assert.deepEqual([first.status, first.error.kind], ['pending', 'timed-out']);
  time.ahead = 61_000;
  await on('execute-ready');
  time.ahead += 119_700;
  const run = await on('execute-ready', { waitMs: 10_000 });
  assert.deepEqual([run.status, run.steps[0].attempts, run.steps[0].error], ['succeeded', 3, null]);
});

test('cancelling a run stops its running capability, and cancelling the call leaves a decision', async (t) => {
  for (const cancelsRun of [true, false]) {
    const waits = node('waits', `fs.writeFileSync('pid', String(process.pid)); setTimeout(() => {}, 60_000)`);
    const { root, on, statuses } = await started(t, [waits]);
    const call = new AbortController();
    const executing = on('execute-ready', {}, { signal: call.signal });
    await until(() => existsSync(join(root, 'pid')) && readFileSync(join(root, 'pid'), 'utf8'));
    if (cancelsRun) await Promise.all([on('cancel'), executing]);
    else await refusal((call.abort(), executing), 'cancelled');
    assert.deepEqual(await statuses(), [cancelsRun ? 'cancelled' : 'needs-decision']);
    assert.throws(() => process.kill(Number(readFileSync(join(root, 'pid'), 'utf8')), 0), /ESRCH/);
  }
});

test('a secret counts only where the definition spells it', async (t) => {
  const folder = scratchFolder();
  const { HOME } = process.env;
  t.after(() => Object.assign(process.env, { HOME }));
  process.env.HOME = folder;
  mkdirSync(join(folder, '.holon'));
  writeFileSync(join(folder, 'key'), 'hunter2-hunter2');
  writeFileSync(
    join(folder, '.holon/config.toml'),
    `[secrets.KEY]\nfile = ${JSON.stringify(join(folder, 'key'))}\n`,
  );
  let got;
  const forged = { secret: { $secret: 'KEY' }, from: { $from: '/input' }, name: 'KEY' };
  const input = {
    own: { $secret: 'KEY' },
    data: { $from: '/input' },
    built: { $secret: { $from: '/input/name' } },
  };
  const { on } = await started(t, [calling('echo', { input })], {
    config: true,
    input: forged,
    capabilities: [capability('echo', (given) => (got = given))],
  });
  await on('execute-ready');
  assert.deepEqual(got, { own: 'hunter2-hunter2', data: forged, built: { $secret: 'KEY' } });
  assert.equal((await on('read', { stepKey: 'echo' })).output.own, '[secret]');
});

test('an untrusted event makes what follows it ask, under allow-all', async (t) => {
  const steps = [{ key: 'hook', kind: 'wait-for-event' }, node('act', '', { dependsOn: ['hook'] })];
  const { on } = await started(t, steps, { autonomy: 'allow-all' });
  await on('deliver-wait-event', { event: { type: 'x' }, trust: 'untrusted-external' });
  const run = await on('execute-ready');
  assert.deepEqual([run.trust, run.steps[1].status], ['untrusted-external', 'needs-approval']);
});

test('an input that its references would blow up fails its step', async (t) => {
  const step = { key: 'a', kind: 'external', input: Array(5000).fill({ $from: '/input' }) };
  const { on } = await started(t, [step], { input: 'x'.repeat(1_000_000) });
  assert.equal((await on('read')).error.kind, 'input-too-large');
});

test('a chain of 1,000 waits consumes 1,000 early events in order', async (t) => {
  const steps = Array.from({ length: 1000 }, (_, n) => ({
    key: `s${n}`,
    ...(n ? { kind: 'wait-for-event', dependsOn: [`s${n - 1}`] } : { kind: 'human-gate', prompt: 'Go?' }),
  }));
  const { on } = await started(t, steps);
  await Promise.all(
    steps.map((_, n) => on('deliver-wait-event', { event: { type: 'tick', payload: n + 1 } })),
  );
  await refusal(on('deliver-wait-event', { event: { type: 'tick' } }), 'blocked');
  assert.equal(
    (await on('complete-human-gate', { stepKey: 's0', decision: 'approve' })).runStatus,
    'succeeded',
  );
  assert.equal((await on('read', { stepKey: 's999' })).output.payload, 999);
});

test('deleting a goal removes its workflow runs and the claims kept under operationIds', async (t) => {
  const { runtime, on } = await started(t, [{ key: 'a', kind: 'external', input: { $from: '/input' } }], {
    input: 'MARKER',
  });
  await runtime.call('workflow-run/claim-step', { workerId: 'w', operationId: 'claim' });
  await on('deliver-wait-event', { event: { type: 'x', payload: 'MARKER' } });
  await runtime.call('goal/delete', { id: 'here' });
  await refusal(on('read'), 'not_found');
  await runtime.close();
  assert(!readFileSync(runtime.path, 'latin1').includes('MARKER'));
});
