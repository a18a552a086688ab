import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Runtime } from 'holon-runtime/runtime-core';
import { folderWith, refusal, runtimeWithGoal, scratchDb, until } from '#testing';

async function twoMachines(t, options) {
  const db = scratchDb();
  const elsewhere = await runtimeWithGoal(t, db, { machine: 'elsewhere', ...options });
  await elsewhere.call('workspace/create', {
    id: 'w',
    name: 'Shop',
    root: folderWith({ 'a.txt': 'a' }),
    machine: 'build',
  });
  await elsewhere.call('goal/create', { id: 'tied', title: 'Tied', workspaceId: 'w', autoEndToEnd: true });
  async function openBuild() {
    const runtime = await Runtime.open(db, { config: false, machine: 'build', ...options });
    t.after(() => runtime.close());
    return runtime;
  }
  return { elsewhere, openBuild };
}

const list = { key: 'list', capability: 'fs/list', input: { path: '.' } };

test('hosts leave the capability steps of graphs and plans to the machine that has the workspace', async (t) => {
  const { elsewhere, openBuild } = await twoMachines(t, { scheduler: true });
  const { call } = elsewhere;
  await call('workflow-definition/create', {
    id: 'd',
    name: 'List',
    steps: [{ ...list, kind: 'capability' }],
  });
  assert.equal(
    (await call('workflow-run/create', { id: 'graph', definitionId: 'd', goalId: 'tied' })).machine,
    'build',
  );
  await call('plan/create', { id: 'p', goalId: 'tied', title: 'List', steps: [{ ...list, title: 'List' }] });
  await call('run/create', { id: 'plan', planId: 'p' });
  await call('workflow-run/create', { id: 'free', definitionId: 'd' });
  const statusOf = async (kind, id) => (await call(`${kind}/read`, { id })).status;
  await until(async () => (await statusOf('workflow-run', 'free')) === 'succeeded');

  const { steps } = await call('workflow-run/execute-ready', { id: 'graph' });
  assert.deepEqual([steps[0].status, steps[0].attempts], ['ready', 0]);
  assert.match(steps[0].waitsFor, /HOLON_MACHINE is "build"/);
  const provider = { supportsToolCalling: true, wireApi: 'test' };
  for (const refused of [
    call('run/execute', { id: 'plan' }),
    call('runtime-tool/call', { name: 'fs/list', input: { path: '.' }, goalId: 'tied', provider }),
  ].map((one) => refusal(one, 'blocked')))
    assert.deepEqual(
      (await refused).details.reasons.map(({ kind }) => kind),
      ['other-machine'],
    );

  await openBuild();
  await until(async () => (await statusOf('workflow-run', 'graph')) === 'succeeded');
  await until(async () => (await statusOf('run', 'plan')) === 'succeeded');
});

test('a function that is tied to a machine goes to its workers only, and so do its children and retries', async (t) => {
  const { elsewhere, openBuild } = await twoMachines(t);
  const build = await openBuild();
  const claim = async ({ call }) =>
    (await call('function-run/claim', { workerId: 'w', functions: [{ name: 'f' }], limit: 5 })).claims;
  await elsewhere.call('workflow-run/create', { id: 'tied', function: 'f', machine: 'build' });
  assert.match((await build.call('workflow-run/read', { id: 'tied' })).waitsFor, /on the machine "build"/);
  assert.deepEqual(await claim(elsewhere), []);
  await elsewhere.call('workflow-run/create', { id: 'free', function: 'f' });
  const claims = await claim(build);
  assert.deepEqual(new Set(claims.map(({ workflowRunId }) => workflowRunId)), new Set(['tied', 'free']));

  const { claimToken } = claims.find(({ workflowRunId }) => workflowRunId === 'tied');
  const advance = (more) => build.call('function-run/advance', { id: 'tied', claimToken, after: 0, ...more });
  await advance({ steps: [{ key: 'child', kind: 'child', function: 'f' }] });
  assert.deepEqual([(await claim(elsewhere)).length, (await claim(build)).length], [0, 1]);
  await advance({ status: 'failed' });
  assert.equal((await elsewhere.call('workflow-run/retry', { id: 'tied' })).machine, 'build');
});
