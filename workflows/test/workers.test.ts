import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { spawnClient } from 'holon-runtime/transport';
import { startWorkflow, workflow } from 'holon-runtime/workflows';
import { until } from '#testing';
import { aborted, latch, statuses, withWorkers } from './setup.ts';

const define = (run, options = {}) => workflow({ name: 'w', ...options }, run);

test('a worker wakes its own timers without a replay, and parents do not starve their children', async (t) => {
  let executions = 0;
  const w = define(
    async (ctx, depth) => {
      executions++;
      for (let n = 0; n < 3; n++) await ctx.sleep('nap', 5);
      return depth === 0
        ? 1
        : (await Promise.all([0, 1].map(() => ctx.child('half', w, depth - 1)))).reduce((a, b) => a + b);
    },
    { queue: 'one' },
  );
  const { holon, call, serve } = await withWorkers(t);
  await call('queue/set', { name: 'one', concurrency: 1 });
  const client = await spawnClient({ db: holon.path });
  const stop = serve([w], { concurrency: 1 }, client);
  assert.deepEqual([await (await startWorkflow(client, w, 2)).result(), executions], [4, 7]);
  await stop().then(() => client.close());
});

test('a run hears of an event or a timer while a step runs, and a step outlasts the lease', async (t) => {
  const slow = latch();
  const w = define(async (ctx) => {
    const step = ctx.step('slow', () => slow);
    await Promise.race([step, ctx.sleep('deadline', 1500)]);
    await ctx.waitForEvent('go');
    await ctx.step('release', () => slow.open('kept'));
    return step;
  });
  const { holon, call, serve, untilRun } = await withWorkers(t);
  serve([w], { leaseMs: 1000 });
  const run = await startWorkflow(holon, w, null);
  await untilRun(run.id, (now) => statuses(now).go === 'waiting');
  await call('workflow-run/deliver-wait-event', { id: run.id, event: { type: 'any' } });
  assert.equal(await run.result(), 'kept');
});

test('a worker that has lost its lease records and starts nothing, and its step waits for a decision', async (t) => {
  const [frozen, log] = [latch(), []];
  const version = (name) =>
    define(async (ctx) => {
      const charged = await ctx.step('charge', () => (log.push(`${name} charges`), frozen));
      await ctx.step('ship', () => log.push(`${name} ships ${charged}`), { idempotent: true });
    });
  const { holon, call, serve, untilRun, read } = await withWorkers(t);
  let isCutOff = false;
  const behindPartition = { call: async (...given) => (isCutOff && (await frozen), holon.call(...given)) };
  const stopOld = serve([version('old')], { leaseMs: 300, concurrency: 1 }, behindPartition);
  const run = await startWorkflow(holon, { name: 'w' }, null);
  await until(() => (isCutOff = log.length > 0));
  await untilRun(run.id, ({ needsPerson }) => needsPerson);
  serve([version('new')]);
  await untilRun(run.id, ({ status }) => status === 'waiting');
  frozen.open('late');
  await stopOld();
  const [{ status, decisionId }] = (await read(run.id)).steps;
  assert.deepEqual([status, (await call('inbox/list', {})).items[0].id], ['needs-decision', decisionId]);
  await call('resume-decision/decide', { id: decisionId, decision: 'skip' });
  await run.result();
  assert.deepEqual(log, ['old charges', 'new ships null']);
});

test('a worker that was frozen between two steps asks before it starts one that needs no start', async (t) => {
  let time = Date.now();
  const { holon, call, serve, read } = await withWorkers(t, { clock: () => new Date(time) });
  let ran = false;
  const w = define(async (ctx) => {
    time += 1000;
    void call('function-run/claim', { workerId: 'other', functions: [{ name: 'w' }] });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 350);
    await ctx.step('next', () => (ran = true), { idempotent: true });
  });
  const { id } = await startWorkflow(holon, w, null);
  const before = time;
  const stop = serve([w], { leaseMs: 300, concurrency: 1 });
  await until(() => time > before);
  await stop();
  assert.deepEqual([ran, (await read(id)).stepCount], [false, 0]);
});

test('a cancel aborts a step’s signal, and a retry asks what became of that step', async (t) => {
  let attempts = 0;
  const w = define((ctx) => ctx.step('send', ({ signal }) => (++attempts === 1 ? aborted(signal) : 'sent')));
  const { holon, call, serve, untilRun, read } = await withWorkers(t);
  serve([w], { concurrency: 1 });
  const run = await startWorkflow(holon, w, null);
  await until(() => attempts === 1);
  await call('workflow-run/cancel', { id: run.id });
  await assert.rejects(run.result(), { kind: 'cancelled' });
  const { id, steps } = await call('workflow-run/retry', { id: run.id });
  await untilRun(id, ({ status }) => status === 'waiting');
  assert.deepEqual([steps[0].status, attempts], ['needs-decision', 1]);
  await call('resume-decision/decide', { id: steps[0].decisionId, decision: 'rerun' });
  await untilRun(id, ({ endedAt }) => endedAt);
  assert.equal((await read(id)).output, 'sent');
});

test('a pause or a stop lets the running step finish, and starts no other', async (t) => {
  const [gates, log] = [[latch(), latch(), latch()], []];
  const w = define(async (ctx) => {
    for (const [n, gate] of gates.entries())
      await ctx.step('s', () => (log.push(n), gate), { idempotent: true });
  });
  const { holon, call, serve, untilRun, read } = await withWorkers(t);
  const stop = serve([w]);
  const { id, result } = await startWorkflow(holon, w, null);
  await until(() => log.length === 1);
  await call('workflow-run/pause', { id });
  gates[0].open();
  await untilRun(id, ({ stepCount }) => stepCount === 1);
  await sleep(50);
  assert.deepEqual(log, [0]);
  await call('workflow-run/resume', { id });
  await until(() => log.length === 2);
  const stopping = stop();
  gates[1].open();
  await stopping;
  assert.deepEqual([log, (await read(id)).stepCount], [[0, 1], 2]);
  gates[2].open();
  serve([w]);
  await result();
  assert.deepEqual(log, [0, 1, 2]);
});

test('a function may await something that is not a step, beside a wait', async (t) => {
  const w = define(async (ctx) => {
    const never = ctx.gate('never', { prompt: '?' });
    await sleep(100);
    return Promise.race([never, ctx.step('late', () => 'ran')]);
  });
  const { holon, serve } = await withWorkers(t);
  serve([w]);
  assert.equal(await (await startWorkflow(holon, w, null)).result(), 'ran');
});

test('a queue’s limits hold across workers, also for runs that name no queue', async (t) => {
  let [running, most] = [0, 0];
  const w = define(
    (ctx) =>
      ctx.step('work', async () => {
        most = Math.max(most, ++running);
        await sleep(30);
        running--;
      }),
    { queue: 'q' },
  );
  const { holon, call, serve } = await withWorkers(t);
  await call('queue/set', { name: 'q', concurrency: 2, paused: true });
  const runs = await Promise.all(
    Array.from({ length: 8 }, (_, n) => startWorkflow(holon, n % 2 ? w : { name: 'w' }, null)),
  );
  serve([w]);
  serve([w]);
  await sleep(50);
  assert.equal(most, 0);
  await call('queue/set', { name: 'q', paused: false });
  await Promise.all(runs.map((run) => run.result()));
  assert.equal(most, 2);
});

test('cancelling a wide family is finished before it answers, while others are served', async (t) => {
  const leaf = workflow({ name: 'leaf' }, () => {});
  const w = define((ctx) => Promise.all(Array.from({ length: 1000 }, () => ctx.child('c', leaf, null))));
  const { holon, call, serve, untilRun } = await withWorkers(t);
  serve([w]);
  const { id } = await startWorkflow(holon, w, null);
  await untilRun(id, ({ status }) => status === 'waiting');
  const other = holon.connect((await call('runtime/initialize')).limits);
  const cancelling = call('workflow-run/cancel', { id });
  const open = (dispatch) =>
    dispatch('workflow-run/list', { status: 'running', limit: 1 }).then(({ items }) => items.length);
  await sleep(1);
  assert.equal(await open((...given) => other.dispatch(...given, {})), 1);
  await cancelling;
  assert.equal(await open(call), 0);
});

test('with scheduler: true, a graph’s timers and capabilities need no host', async (t) => {
  const { call, read } = await withWorkers(t, { scheduler: true });
  const steps = [
    { key: 'nap', kind: 'wait-timer', durationMs: 20 },
    { key: 'list', kind: 'capability', capability: 'fs/list', input: { path: 'docs' }, dependsOn: ['nap'] },
  ];
  await call('workflow-definition/create', { id: 'd', name: 'D', steps });
  const { id } = await call('workflow-run/create', { definitionId: 'd' });
  assert.equal((await read(id, { waitMs: 30_000 })).status, 'succeeded');
});
