import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runScheduler } from '#runtime-core';
import { runtimeWithGoal, scratchDb, until } from '#testing';

const DAY_MS = 24 * 60 * 60 * 1000;

function schedule(t, runtime) {
  const stop = new AbortController();
  const running = runScheduler(runtime, {
    signal: stop.signal,
    onError: (error) => t.diagnostic(String(error)),
  });
  return () => (stop.abort(), running);
}

test('schedules, timers and leases recover when the clock comes back from a year ahead', async (t) => {
  const start = Date.UTC(2026, 0, 1);
  let now = start + 365 * DAY_MS;
  const runtime = await runtimeWithGoal(t, scratchDb(), { clock: () => new Date(now) });
  const { call } = runtime;
  const steps = [
    { key: 'rest', kind: 'wait-timer', durationMs: 60_000 },
    { key: 'fixed', kind: 'wait-timer', until: '2030-01-01T00:00:00Z' },
    { key: 'work', kind: 'external' },
  ];
  await call('workflow-definition/create', { id: 'd', name: 'D', steps });
  await call('schedule/create', { definitionId: 'd', cron: '0 3 * * *' });
  await call('workflow-run/create', { id: 'r', definitionId: 'd' });
  await call('workflow-run/claim-step', { workerId: 'w', leaseMs: 1000 });
  const stop = schedule(t, runtime);
  try {
    await call('workflow-run/read', { id: 'r', waitMs: 100 });
    now = start;
    await until(async () => (await call('schedule/list')).items[0].nextRunAt === '2026-01-01T03:00:00.000Z');
    const dueAts = async () => (await call('workflow-run/read', { id: 'r' })).steps.map(({ dueAt }) => dueAt);
    await until(async () => (await dueAts())[0] < '2027');
    assert.deepEqual(await dueAts(), [
      '2026-01-01T00:01:00.000Z',
      '2030-01-01T00:00:00.000Z',
      '2026-01-01T00:00:01.000Z',
    ]);
  } finally {
    await stop();
  }
});

test('among many automatic runs that wait, the one that is approved goes on', async (t) => {
  const done = [];
  const capabilities = [
    {
      key: 'pay',
      description: 'Pay.',
      effect: 'irreversible',
      inputSchema: {},
      run: ({ id }) => done.push(id),
    },
  ];
  const runtime = await runtimeWithGoal(t, scratchDb(), { capabilities });
  const { call } = runtime;
  await call('goal/create', { id: 'auto', title: 'Automatic', autoEndToEnd: true });
  await Promise.all(
    Array.from({ length: 1000 }, (_, n) => `r${n}`).flatMap((id) => [
      call('plan/create', {
        id,
        goalId: 'auto',
        title: 'Pay',
        steps: [{ key: 'a', title: 'Pay', capability: 'pay', input: { id } }],
      }),
      call('run/create', { id, planId: id }),
    ]),
  );
  const stop = schedule(t, runtime);
  try {
    await until(async () => (await call('run/read', { id: 'r999' })).status === 'waiting');
    // Going round them all would take longer than `until` waits.
    await call('execution-approval/decide', {
      id: (await call('run/read', { id: 'r999' })).waitingFor[0].approvalId,
      decision: 'approve',
    });
    await until(() => done.length > 0);
    assert.deepEqual(done, ['r999']);
  } finally {
    await stop();
  }
});
