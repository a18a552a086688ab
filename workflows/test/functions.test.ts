import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Type } from 'holon-runtime/rpc';
import { NonRetriableError, startWorkflow, workflow } from 'holon-runtime/workflows';
import { refusal } from '#testing';
import { DAY, define, fail, inMemory, statuses } from './setup.ts';

test('a run goes through children, a gate, a week’s sleep and an event', async (t) => {
  const check = workflow({ name: 'check' }, (ctx, file) => ctx.step('read', () => `${String(file)} is fine`));
  const review = define(async (ctx) => {
    const files = await ctx.step('list', () => ['a b', 'ü/#2'], { idempotent: true });
    const notes = await Promise.all(files.map((file) => ctx.child(`check ${file}`, check, file)));
    const said = await ctx.gate('publish it', { prompt: `Publish ${notes.length} notes?` });
    const before = ctx.now();
    await ctx.sleep('settle', 7 * DAY);
    const slept = ctx.now() - before;
    return {
      notes,
      said,
      slept,
      region: (await ctx.waitForEvent('live', { eventType: 'deployed' })).payload,
    };
  });
  const { start, advance, call, read } = await inMemory(t, [review, check]);
  const run = await start(review, null, { id: 'r' });
  assert.equal((await start(review, null, { id: 'r' })).id, 'r');
  const [item] = (await call('inbox/list', {})).items;
  assert.deepEqual(
    [item.stepKey, item.summary, (await read('r')).needsPerson],
    ['publish it', 'Publish 2 notes?', true],
  );
  await call('workflow-run/complete-human-gate', {
    id: 'r',
    stepKey: 'publish it',
    decision: 'approve',
    output: 'yes',
  });
  await call('workflow-run/deliver-wait-event', {
    id: 'r',
    event: { type: 'deployed', payload: 'eu' },
    trust: 'untrusted-external',
  });
  await advance(7 * DAY - 1);
  assert.equal((await read('r')).status, 'waiting');
  await advance(1);
  assert.deepEqual(await run.result(), {
    notes: ['a b is fine', 'ü/#2 is fine'],
    said: 'yes',
    slept: 7 * DAY,
    region: 'eu',
  });
  assert.equal((await read('r', { stepKey: 'check ü/#2' })).output, 'ü/#2 is fine');
  assert.equal((await read('r')).trust, 'untrusted-external');
  assert.equal((await call('workflow-run/claim-step', { workerId: 'w' })).claim, null);
});

test('repeated names are numbered, results are JSON, and steps are paged', async (t) => {
  const w = define(async (ctx) => {
    const first = await ctx.step('think#2', () => ({ at: new Date(0), gone: undefined }));
    for (let n = 0; n < 120; n++) await ctx.step('think', () => {}, { idempotent: true });
    return [first, await ctx.step('think#undo', () => {})];
  });
  const { start, read } = await inMemory(t, [w]);
  const run = await start(w);
  assert.deepEqual(await run.result(), [{ at: '1970-01-01T00:00:00.000Z' }, null]);
  const { steps, stepCount, hasMoreSteps } = await read(run.id);
  assert.deepEqual(
    [steps.slice(0, 3).map(({ key }) => key), steps.length, stepCount, hasMoreSteps],
    [['think#2', 'think', 'think#3'], 100, 122, true],
  );
  const rest = await read(run.id, { afterStep: steps.at(-1).key });
  assert.deepEqual(
    [rest.steps.length, rest.steps.at(-1).key, rest.hasMoreSteps],
    [22, 'think#undo#2', false],
  );
});

test('a failure is retried after its pause, and thrown with its name, kind and message', async (t) => {
  const attempts = [];
  const w = define(async (ctx) => {
    const retry = { maxAttempts: 3, backoffMs: DAY / 4 };
    const seen = ({ name, kind, message }) => [name, kind, message];
    const flaky = ({ attempt, idempotencyKey }) => (
      attempts.push(idempotencyKey), attempt < 3 ? fail() : attempt
    );
    return [
      await ctx.step('flaky', flaky, { retry }),
      await ctx
        .step('final', () => Promise.reject(new NonRetriableError('Over quota.', { kind: 'quota' })), {
          retry,
        })
        .catch(seen),
      await ctx.step('slow', () => new Promise(() => {}), { timeoutMs: 5 }).catch(({ kind }) => kind),
      await ctx.waitForEvent('none', { timeoutMs: DAY }).catch(({ kind }) => kind),
      await ctx.gate('nobody', { prompt: '?', timeoutMs: 1 }).catch(({ kind }) => kind),
    ];
  });
  const { start, advance } = await inMemory(t, [w]);
  const run = await start(w, null, { id: 'r' });
  await advance(0.75 * DAY - 1);
  assert.deepEqual(attempts, ['r/flaky', 'r/flaky']);
  await advance(2 * DAY);
  assert.deepEqual(await run.result(), [
    3,
    ['NonRetriableError', 'quota', 'Over quota.'],
    'timed-out',
    'timed-out',
    'timed-out',
  ]);
});

test('each mistake fails the run with the step and the fix, and repeats nothing', async (t) => {
  let effects = 0;
  const returning = (value) => (ctx) =>
    ctx.step('culprit', () => (effects++, value), { retry: { maxAttempts: 5, backoffMs: 0 } });
  const cycle = {};
  cycle.self = cycle;
  const deep = Array.from({ length: 500 }).reduce((inner) => [inner], 1);
  const mistakes = [
    ...[1n, cycle, { a: new Map() }, Number.NaN, () => {}].map((value) => [
      'value-not-json',
      returning(value),
      /Use plain/,
    ]),
    ['value-too-large', returning('x'.repeat(3_000_000)), /artifact/],
    ['value-refused', returning(deep), /Flatten/],
    [
      'nested-step',
      (ctx) =>
        ctx.step(
          'outer',
          async () => (effects++, await new Promise(setImmediate), ctx.step('culprit', fail)),
        ),
      /"outer".*child/,
    ],
    [
      'step-not-awaited',
      async (ctx) => {
        void ctx.step('culprit', () => effects++);
        await ctx.sleep('z', 0);
      },
      /Await it/,
    ],
    [
      'step-not-awaited',
      // oxlint-disable-next-line typescript/no-misused-promises -- This is the mistake that has to be caught.
      (ctx) => (effects++, [1].forEach(async () => await ctx.step('culprit', fail))),
      /Await it/,
    ],
    ['invalid-step', (ctx) => (effects++, ctx.child('culprit', undefined, 1)), /must be a workflow/],
    ['invalid-step', (ctx) => (effects++, ctx.step('culprit', fail, { undo: 'x' })), /undo must be/],
    [
      'invalid-step',
      async (ctx) => (await ctx.step('a', () => effects++), ctx.step('culprit', fail, { idempotnet: true })),
      /idempotnet/,
    ],
  ];
  const w = define((ctx, index) => mistakes[index][1](ctx));
  const { start } = await inMemory(t, [w]);
  for (const [index, [kind, , fix]] of mistakes.entries()) {
    const error = await (await start(w, index)).result().then(assert.fail, (thrown) => thrown);
    assert.deepEqual([error.kind, effects], [kind, index + 1], error.message);
    assert.match(error.message, /"culprit"/);
    assert.match(error.message, fix);
  }
});

test('an input that fails its schema is refused at the start, or else fails the run before any step', async (t) => {
  const w = define((ctx) => ctx.step('a', assert.fail), { input: Type.Object({ repo: Type.String() }) });
  const { holon, call, advance, read } = await inMemory(t, [w]);
  assert.match(
    (await refusal(startWorkflow(holon, w, { repo: 1 }), 'invalid_params')).message,
    /repo must be a string/,
  );
  await call('workflow-run/create', { id: 'r', function: 'w', input: {} });
  await advance();
  const { error, stepCount } = await read('r');
  assert.deepEqual([error.kind, stepCount], ['invalid-input', 0]);
});

test('changed code pauses the run and runs nothing, and another version is left alone', async (t) => {
  let [isChanged, effects] = [false, 0];
  const w = define(async (ctx) => {
    const first = isChanged
      ? Promise.all([ctx.step('new', () => effects++), ctx.step('a', () => effects++)])
      : ctx.sleep('a', DAY);
    await first;
  });
  const { start, advance, call, read } = await inMemory(t, [w]);
  const { id } = await start(w);
  isChanged = true;
  await advance(DAY);
  const paused = await read(id);
  assert.deepEqual(
    [paused.status, paused.error.kind, paused.error.stepKey, effects],
    ['paused', 'code-changed', 'a', 0],
  );
  isChanged = false;
  await call('workflow-run/resume', { id });
  await call('workflow-run/create', { id: 'other', function: 'w', version: '2' });
  await advance();
  assert.deepEqual([(await read(id)).status, (await read(id)).error], ['succeeded', null]);
  assert.match((await read('other')).waitsFor, /worker that has the function "w" in version "2"/);
});

test('an approval covers the input that it showed, and a rejection is thrown', async (t) => {
  let amount = 5;
  const paid = [];
  const w = define(async (ctx) => {
    await ctx.step('pay', () => paid.push(amount), { requiresApproval: true, input: { amount } });
    return ctx.step('again', assert.fail, { requiresApproval: true }).catch(({ kind }) => kind);
  });
  const { start, advance, call } = await inMemory(t, [w], { autonomy: 'unrestricted' });
  const run = await start(w);
  async function decide(decision) {
    const { items } = await call('execution-approval/list', { status: 'pending' });
    await call('execution-approval/decide', { id: items[0].id, decision });
    await advance();
    return items.map(({ input }) => input);
  }
  amount = 500;
  assert.deepEqual([await decide('approve'), paid], [[{ amount: 5 }], []]);
  assert.deepEqual([await decide('approve'), paid], [[{ amount: 500 }], [500]]);
  await decide('reject');
  assert.equal(await run.result(), 'approval-rejected');
});

test('a capability follows the policy, and takes no secret from a function’s data', async (t) => {
  const echo = {
    key: 'acme/echo',
    description: 'Echoes.',
    effect: 'irreversible',
    inputSchema: { type: 'object' },
    run: (input) => input,
  };
  const w = define(async (ctx) => [
    await ctx.capability('say', 'acme/echo', { token: { $secret: 'TOKEN' }, from: { $from: '/input' } }),
    await ctx.capability('typo', 'acme/ecko').catch(({ kind }) => kind),
  ]);
  const { start, advance, call, read } = await inMemory(t, [w], { capabilities: [echo] });
  const run = await start(w);
  const [{ status, approvalId }] = (await read(run.id)).steps;
  assert.equal(status, 'needs-approval');
  await call('execution-approval/decide', { id: approvalId, decision: 'approve' });
  await advance();
  assert.deepEqual(await run.result(), [
    { token: { $secret: 'TOKEN' }, from: { $from: '/input' } },
    'capability-missing',
  ]);
});

test('a cancel ends the run and its children at once, and their undos follow in reverse', async (t) => {
  const log = [];
  const book = (ctx, name) => ctx.step(name, () => `${name} 1`, { undo: (booking) => log.push(booking) });
  const child = workflow({ name: 'child' }, async (ctx) => [
    await book(ctx, 'car'),
    await ctx.gate('never', { prompt: '?' }),
  ]);
  const w = define(async (ctx) => {
    try {
      await book(ctx, 'flight');
      await book(ctx, 'hotel');
      await ctx.child('child', child, null);
    } finally {
      log.push('finally');
    }
  });
  const { start, advance, call, read } = await inMemory(t, [w, child]);
  const { id } = await start(w);
  assert.equal((await read(id)).needsPerson, true);
  const cancelled = await call('workflow-run/cancel', { id });
  assert.deepEqual(
    [cancelled.status, cancelled.undo, statuses(cancelled).child],
    ['cancelled', 'pending', 'cancelled'],
  );
  assert.equal((await read(cancelled.steps[2].childId)).status, 'cancelled');
  await refusal(call('workflow-run/retry', { id }), 'invalid_state');
  await advance();
  assert.deepEqual(
    [log.filter((entry) => entry !== 'car 1'), log.length, (await read(id)).undo],
    [['hotel 1', 'flight 1'], 3, 'done'],
  );
  assert.deepEqual((await call('inbox/list', {})).items, []);
});

test('an undo that fails stops the earlier ones, and a cancelled goal is undone too', async (t) => {
  const w = define(async (ctx) => {
    await ctx.step('a', () => 1, { undo: assert.fail });
    await ctx.step('b', () => 2, { undo: () => fail('Too late.') });
    await ctx.sleep('long', DAY);
  });
  const { start, advance, call, read } = await inMemory(t, [w]);
  await call('goal/create', { id: 'g', title: 'Goal' });
  const { id } = await start(w, null, { goalId: 'g' });
  await call('goal/set-status', { id: 'g', status: 'cancelled' });
  await advance();
  const run = await read(id);
  assert.deepEqual(
    [run.undo, statuses(run)],
    ['failed', { a: 'succeeded', b: 'succeeded', long: 'cancelled', 'b#undo': 'failed' }],
  );
});

test('schedules and callbacks start and move functions', async (t) => {
  const w = define((ctx) => ctx.waitForEvent('hook'), { version: '3' });
  const { advance, call, read } = await inMemory(t, [w], { now: new Date('2026-01-01T12:00:00Z') });
  const { definitionId } = await call('schedule/create', { function: 'w', version: '3', cron: '0 3 * * *' });
  await advance(3 * DAY);
  const { items } = await call('workflow-run/list', { definitionId, status: 'waiting' });
  assert.equal(items.length, 3);
  const { token } = await call('callback/create', { workflowRunId: items[0].id, eventType: 'paid' });
  await call('callback/deliver', { token, payload: 7 });
  await advance();
  assert.deepEqual((await read(items[0].id)).output, { type: 'paid', payload: 7 });
});

test('one run at a time has a key, the higher priority first, and a child never waits for its parent’s', async (t) => {
  const order = [];
  const child = workflow({ name: 'child' }, (ctx) => ctx.sleep('z', DAY));
  const w = define(async (ctx, name) => {
    await ctx.step('note', () => order.push(name));
    await ctx.child('child', child, null, { concurrencyKey: 'k' });
  });
  const { start, advance, call, read } = await inMemory(t, [w, child], { now: new Date(0) });
  await call('goal/create', { id: 'g', title: 'Goal' });
  await start(w, 'late', { concurrencyKey: 'k', startAt: new Date(10 * DAY) });
  await start(w, 'deleted', { concurrencyKey: 'k', goalId: 'g' });
  const low = await start(w, 'low', { concurrencyKey: 'k' });
  await start(w, 'high', { concurrencyKey: 'k', priority: 1 });
  const { status, waitsFor, needsPerson } = await read(low.id);
  assert.deepEqual(
    [status, waitsFor, needsPerson],
    ['waiting', 'Another run has the concurrency key "k".', false],
  );
  await call('goal/delete', { id: 'g' });
  await advance(DAY - 1);
  assert.deepEqual(order, ['deleted', 'high']);
  await advance(9 * DAY);
  assert.deepEqual(order, ['deleted', 'high', 'low']);
  await advance(1);
  assert.equal(order.at(-1), 'late');
});
