import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Runtime } from 'holon-runtime/runtime-core';
import { frame, RawServer, refusal, runtimeWithGoal, scratchDb, until } from '#testing';
import { loose, node, planned } from './planned-run.ts';

/** Notes each start in a file, with a child that would outlive a careless kill. Then it hangs. */
const hanging = node(
  `const child = child_process.spawn('sleep', ['60']); fs.appendFileSync('started', child.pid + '\\n');`,
);

function isGone(pid) {
  try {
    process.kill(Number(pid), 0);
    // An orphan stays a zombie in a container that has no init.
    return readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ');
  } catch {
    return true;
  }
}

test('a running step holds nothing up, is not started twice, and dies with its children when cancelled from elsewhere', async (t) => {
  const runtime = await runtimeWithGoal(t, scratchDb(), loose);
  const other = await Runtime.open(runtime.path, { ...loose, config: false, lockWaitMs: 2000 });
  const run = await planned(runtime, hanging);
  const running = run.execute();
  await until(() => run.starts().length > 0);
  await runtime.call('goal/create', { title: 'Meanwhile' });
  assert.equal((await other.call('run/execute', { id: run.id })).waitingFor[0].kind, 'step-running');
  await refusal(other.call('plan-step/set-status', { id: run.stepId, status: 'pending' }), 'invalid_state');
  await other.call('run/cancel', { id: run.id });
  assert.deepEqual([(await running).status, run.starts().length], ['cancelled', 1]);
  await until(() => isGone(run.starts()[0]));
  await other.close();
});

test('a cancelled call leaves its step to a person', async (t) => {
  const runtime = await runtimeWithGoal(t, scratchDb(), loose);
  const run = await planned(runtime, hanging);
  const stop = new AbortController();
  const running = refusal(run.execute({ signal: stop.signal }), 'cancelled');
  await until(() => run.starts().length > 0);
  stop.abort();
  await running;
  assert.deepEqual([(await run.execute()).waitingFor[0].kind, run.starts().length], ['needs-decision', 1]);
});

test('after a kill, a side effect is not repeated without a decision and a new approval', async (t) => {
  let ahead = 0;
  const runtime = await runtimeWithGoal(t, scratchDb(), { clock: () => new Date(Date.now() + ahead) });
  const run = await planned(
    runtime,
    node(
      `fs.appendFileSync('started', '1\\n'); if (fs.statSync('started').size === 2) process.kill(process.ppid, 'SIGKILL')`,
    ),
  );
  const approve = async () =>
    runtime.call('execution-approval/decide', {
      id: (await run.execute()).waitingFor[0].approvalId,
      decision: 'approve',
    });
  await approve();
  const server = await RawServer.initialized(runtime.path);
  server.write(frame(1, 'run/execute', { id: run.id }));
  await server.exited;
  server.child.stdout.destroy();

  ahead = 31_000;
  assert.equal((await runtime.call('run/read', { id: run.id })).status, 'waiting');
  assert.deepEqual(
    (await runtime.call('inbox/list')).items.map(({ kind, id }) => [kind, id]),
    [['resume-decision', (await runtime.call('resume-decision/list')).items[0].id]],
  );
  assert.deepEqual([(await run.execute()).waitingFor[0].kind, run.starts().length], ['needs-decision', 1]);
  await refusal(runtime.call('plan/create-revision', { parentPlanId: run.planId }), 'invalid_state');
  await runtime.call('plan-step/set-status', { id: run.stepId, status: 'pending' });
  await approve();
  assert.deepEqual([(await run.execute()).status, run.starts().length], ['succeeded', 2]);
});

test('an idempotent step that was cut off runs again by itself', async (t) => {
  const stop = new AbortController();
  let runs = 0;
  const flaky = {
    key: 'flaky',
    description: '',
    effect: 'reversible',
    idempotent: true,
    inputSchema: {},
    run: () => (++runs > 1 ? 'done' : (stop.abort(), new Promise(() => {}))),
  };
  const run = await planned(await runtimeWithGoal(t, scratchDb(), { ...loose, capabilities: [flaky] }), [
    'flaky',
    {},
  ]);
  await refusal(run.execute({ signal: stop.signal }), 'cancelled');
  assert.deepEqual([(await run.execute()).status, runs], ['succeeded', 2]);
});

test('on SIGTERM no new step starts, and a program that is still running after five seconds is killed', async (t) => {
  const runtime = await runtimeWithGoal(t);
  const quick = await planned(runtime, node(`fs.writeFileSync('started', '1'); setTimeout(() => {}, 1500)`), [
    'fs/list',
    {},
  ]);
  const slow = await planned(runtime, hanging);
  const server = new RawServer(runtime.path, '--autonomy', 'unrestricted');
  server.write(
    frame(0, 'runtime/initialize') + [quick, slow].map(({ id }) => frame(id, 'run/execute', { id })).join(''),
  );
  await until(() => quick.starts().length + slow.starts().length === 2);
  server.child.kill('SIGTERM');
  await server.next();
  assert.deepEqual(
    (await server.next()).result.steps.map(({ status }) => status),
    ['succeeded', 'pending'],
  );
  assert.equal(await server.exited, 0);
  await until(() => isGone(slow.starts()[0]));
  server.child.stdout.destroy();
});

test('an approval does not cover an input that has changed since', async (t) => {
  const runtime = await runtimeWithGoal(t);
  const run = await planned(runtime, ['fs/write', { path: 'a', text: 'shown' }]);
  await runtime.call('execution-approval/decide', {
    id: (await run.execute()).waitingFor[0].approvalId,
    decision: 'approve',
  });
  await runtime.call('plan-step/set-capability-reference', {
    id: run.stepId,
    capability: 'fs/write',
    input: { path: 'a', text: 'other' },
  });
  assert.deepEqual([(await run.execute()).status, readdirSync(run.root)], ['waiting', []]);
});

test('a turn that has been silent for ten minutes is in the inbox', async (t) => {
  let now = Date.UTC(2026, 0, 1);
  const { call } = await runtimeWithGoal(t, ':memory:', { clock: () => new Date(now) });
  await call('turn/start', { id: 't', goalId: 'g', input: 'Go' });
  now += 599_999;
  assert.deepEqual((await call('inbox/list')).items, []);
  now += 1;
  assert.equal((await call('inbox/list')).items[0].kind, 'silent-turn');
});

test('a rehearsal says what failed in it, and does not fail the plan', async (t) => {
  const runtime = await runtimeWithGoal(t, scratchDb(), loose);
  const run = await planned(runtime, ['fs/write', { path: 'new', text: 'x' }], ['fs/read', { path: 'new' }]);
  const { waitingFor } = await runtime.call('run/execute-safe', { id: run.id });
  assert.deepEqual(
    waitingFor.map(({ kind }) => kind),
    ['side-effect', 'rehearsal-failed'],
  );
  assert.equal((await run.execute()).status, 'succeeded');
});

test('cancelling its runs any number of times leaves a harmless step pending', async (t) => {
  let starts = 0;
  const hangs = { key: 'hangs', description: 'Hang.', effect: 'read-only', inputSchema: {} };
  const capabilities = [{ ...hangs, run: () => (++starts > 7 ? 'done' : new Promise(() => {})) }];
  const runtime = await runtimeWithGoal(t, undefined, { capabilities });
  const { planId } = await planned(runtime, ['hangs', {}]);
  for (let round = 1; round <= 7; round++) {
    const { id } = await runtime.call('run/create', { planId });
    const executing = runtime.call('run/execute', { id });
    await until(() => starts === round);
    await runtime.call('run/cancel', { id });
    assert.equal((await executing).steps[0].status, 'pending');
  }
  const { id } = await runtime.call('run/create', { planId });
  assert.equal((await runtime.call('run/execute', { id })).status, 'succeeded');
});
