import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import pg from 'pg';
import { method, Type } from 'holon-runtime/protocol';
import { Runtime } from 'holon-runtime/runtime-core';
import { runWorkflows, startWorkflow, workflow } from 'holon-runtime/workflows';
import { defaultLimits } from '#protocol';
import {
  note,
  refusal,
  runtimeWithGoal,
  sqlOn,
  startPostgres,
  until,
  withoutPostgres as skip,
} from '#testing';

let cluster;
before(async () => (cluster = skip ? undefined : await startPostgres()));
after(() => cluster?.stop());

/** Each has connections of its own, as another process would. */
async function runtimes(t, count, options) {
  const url = await cluster.database();
  const all = [await runtimeWithGoal(t, url, options)];
  while (all.length < count) all.push(await Runtime.open(url, { config: false, ...options }));
  t.after(() => Promise.all(all.map((one) => one.close())));
  return { url, all };
}

/** Runs this in a transaction that stays open, and returns what ends it. */
async function hold(t, url, text) {
  const client = new pg.Client(url);
  await client.connect();
  t.after(() => client.end());
  await client.query(`begin; ${text}`);
  return () => client.query('commit');
}

const append = ({ call }, goalId, n, more) =>
  call('session-event/append', { goalId, events: [note(n)], ...more });
const WRITE_LOCK = '1215261806, hashtext(current_schema())';
const isWaitingForAll = async (url) =>
  (await sqlOn(url, `select from pg_locks where locktype = 'advisory' and not granted`)).length > 0;
const oneStep = { id: 'd', name: 'One', steps: [{ key: 'a', kind: 'external' }] };

test('a row that is locked from outside holds up only the calls that need it', { skip }, async (t) => {
  const { url, all } = await runtimes(t, 2);
  const [own, other] = all;
  await own.call('goal/create', { id: 'free', title: 'Free' });
  const release = await hold(t, url, `select from goals where id = 'g' for update`);
  let isDone = false;
  const waiting = append(own, 'g', 0).finally(() => (isDone = true));
  const neighbour = own.connect(defaultLimits);
  for (let n = 0; n < 30; n++) {
    await append(other, 'free', n);
    await neighbour.dispatch('goal/create', { title: 'Beside it' }, {});
    await other.call('goal/read', { id: 'g' });
  }
  assert(!isDone);
  await release();
  assert.equal((await waiting).lastSeq, 1);
});

test('a call that waits too long for a row is busy, and the calls behind it go on', { skip }, async (t) => {
  const { url, all } = await runtimes(t, 1, { lockWaitMs: 300 });
  const [runtime] = all;
  await runtime.call('goal/create', { id: 'free', title: 'Free' });
  await hold(t, url, `select from goals where id = 'g' for update`);
  const [, , { lastSeq }] = await Promise.all([
    refusal(append(runtime, 'g', 0), 'busy'),
    refusal(runtime.call('goal/delete', { id: 'g' }), 'busy'),
    append(runtime, 'free', 0),
  ]);
  assert.equal(lastSeq, 1);
});

test('a claim passes over a run that is locked, and a waiting one gets it once it is free', {
  skip,
}, async (t) => {
  const { url, all } = await runtimes(t, 1);
  const [{ call }] = all;
  await call('workflow-definition/create', oneStep);
  for (const id of ['first', 'second']) await call('workflow-run/create', { id, definitionId: 'd' });
  const release = await hold(t, url, `select from "workflowRuns" where id = 'first' for update`);
  const claim = async (waitMs) =>
    (await call('workflow-run/claim-step', { workerId: 'w', waitMs })).claim?.workflowRunId;
  assert.deepEqual([await claim(), await claim()], ['second', undefined]);
  const waiting = claim(20_000);
  await call('goal/read', { id: 'g' });
  await release();
  assert.equal(await waiting, 'first');
});

test('a claim passes over a step whose own row is locked', { skip }, async (t) => {
  const { url, all } = await runtimes(t, 1);
  const [{ call }] = all;
  await call('workflow-definition/create', oneStep);
  for (const id of ['first', 'second']) await call('workflow-run/create', { id, definitionId: 'd' });
  await hold(t, url, `select from "workflowSteps" where "workflowRunId" = 'first' for update`);
  assert.equal((await call('workflow-run/claim-step', { workerId: 'w' })).claim.workflowRunId, 'second');
});

test('a run that is locked keeps the scheduler from no other', { skip }, async (t) => {
  const { url, all } = await runtimes(t, 1);
  const [{ call }] = all;
  await call('workflow-definition/create', {
    id: 'd',
    name: 'Nap',
    steps: [{ key: 'a', kind: 'wait-timer', durationMs: 1 }],
  });
  await call('workflow-run/create', { id: 'locked', definitionId: 'd' });
  const release = await hold(t, url, `select from "workflowRuns" for update`);
  const host = await Runtime.open(url, { config: false, scheduler: true, lockWaitMs: 600_000 });
  t.after(() => host.close());
  const succeeds = (id) =>
    until(async () => (await call('workflow-run/read', { id })).status === 'succeeded');
  for (let n = 0; n < 3; n++) await succeeds((await call('workflow-run/create', { definitionId: 'd' })).id);
  await release();
  await succeeds('locked');
});

test('a renewal that is on its way keeps its place in a limited queue', { skip }, async (t) => {
  let now = Date.parse('2030-01-01T00:00:00Z');
  const { url, all } = await runtimes(t, 1, { clock: () => new Date(now) });
  const [{ call }] = all;
  await call('workflow-definition/create', oneStep);
  await call('queue/set', { name: 'default', concurrency: 1 });
  for (const id of ['held', 'next']) await call('workflow-run/create', { id, definitionId: 'd' });
  const claim = async () => (await call('workflow-run/claim-step', { workerId: 'w', leaseMs: 1000 })).claim;
  assert.equal((await claim()).workflowRunId, 'held');
  const commit = await hold(
    t,
    url,
    `select pg_advisory_xact_lock_shared(${WRITE_LOCK}); select from "workflowRuns" where id = 'held' for no key update;
    update "workflowSteps" set "dueAt" = '2030-01-01T00:01:00.000Z' where "workflowRunId" = 'held'`,
  );
  now += 1001;
  const claiming = claim();
  await Promise.race([claiming, until(() => isWaitingForAll(url))]);
  await commit();
  assert.equal(await claiming, null);
});

test('a statement that fails takes only its own call with it, and an embedder’s handler runs once', {
  skip,
}, async (t) => {
  const titles = [];
  const options = {
    methods: {
      'acme/create': method({
        summary: 'Create a goal.',
        effect: 'write',
        params: Type.Object({ title: Type.String() }),
        result: Type.Unknown(),
        example: { title: 'a' },
      }),
    },
    handlers: {
      'acme/create': ({ title }, { call }) => (titles.push(title), call('goal/create', { title })),
    },
  };
  const { url, all } = await runtimes(t, 1, options);
  const [runtime] = all;
  await sqlOn(
    url,
    `alter table "sessionEvents" add check (payload <> '{"n":13}'); alter table goals add check (title <> '13')`,
  );
  const numbers = Array.from({ length: 40 }, (_, n) => n);
  for (const calls of [
    () => numbers.map((n) => append(runtime, 'g', n)),
    () => numbers.map((n) => runtime.call('goal/create', { title: String(n) })),
    () => numbers.map((n) => runtime.call('acme/create', { title: String(n) })),
  ]) {
    const outcomes = await Promise.allSettled(calls());
    assert.deepEqual(
      numbers.filter((n) => outcomes[n].status === 'rejected'),
      [13],
    );
  }
  const { items } = await runtime.call('session-event/list', { goalId: 'g' });
  assert.deepEqual(
    items.map(({ payload }) => payload.n),
    numbers.toSpliced(13, 1),
  );
  assert.equal((await runtime.call('goal/list', { limit: 1000 })).items.length, 1 + 2 * 39);
  assert.deepEqual(titles, numbers.map(String));
});

test('the same operationId or run id from several processes at once is applied once', { skip }, async (t) => {
  const { all } = await runtimes(t, 4);
  await all[0].call('workflow-definition/create', oneStep);
  const fromAll = async (name, params) => {
    const [first, ...others] = await Promise.all(all.map(({ call }) => call(name, params)));
    for (const other of others) assert.deepEqual(other, first, name);
    return first;
  };
  for (let n = 0; n < 15; n++) {
    assert.equal(
      (await fromAll('session-event/append', { goalId: 'g', events: [note(n)], operationId: `a${n}` }))
        .lastSeq,
      n + 1,
    );
    await fromAll('workflow-run/create', { definitionId: 'd', operationId: `c${n}` });
    await fromAll('workflow-run/create', { definitionId: 'd', id: `o${n}`, operationId: `o${n}` });
    await fromAll('workflow-run/create', { definitionId: 'd', id: `r${n}`, ifAbsent: true });
  }
  assert.equal((await all[0].call('workflow-run/list', { limit: 1000 })).items.length, 45);
});

test('limits hold across processes that claim at once', { skip }, async (t) => {
  const { all } = await runtimes(t, 4);
  const [{ call }] = all;
  for (const [queue, limits] of Object.entries({
    few: { concurrency: 3 },
    slow: { rateLimit: { count: 3, perMs: 600_000 } },
    keyed: {},
  })) {
    await call('queue/set', { name: queue, ...limits });
    await call('workflow-definition/create', {
      id: queue,
      name: queue,
      steps: [{ key: 'a', kind: 'external', queue }],
    });
    const twelve = (each) => Promise.all(all.flatMap((one) => [0, 1, 2].map((n) => each(one, n))));
    await twelve((one, n) =>
      one.call('workflow-run/create', {
        definitionId: queue,
        concurrencyKey: queue === 'keyed' ? `k${n}` : undefined,
      }),
    );
    const answers = await twelve((one) =>
      one.call('workflow-run/claim-step', { workerId: 'w', queue, waitMs: 500 }),
    );
    assert.equal(answers.filter(({ claim }) => claim).length, 3, queue);
  }
});

test('children that end in several processes all reach their parent', { skip }, async (t) => {
  const { all } = await runtimes(t, 3);
  const child = workflow({ name: 'child' }, (ctx, n) => ctx.step('double', () => 2 * n));
  const parent = workflow({ name: 'parent' }, (ctx) =>
    Promise.all(Array.from({ length: 60 }, (_, n) => ctx.child(`c${n}`, child, n))),
  );
  const stop = new AbortController();
  const working = all.map((one) => runWorkflows(one, { workflows: [parent, child], signal: stop.signal }));
  const result = await (await startWorkflow(all[0], parent, undefined)).result().finally(() => stop.abort());
  await Promise.all(working);
  assert.deepEqual(
    result,
    Array.from({ length: 60 }, (_, n) => 2 * n),
  );
});

test('the writes of workers and of logs never ask for the whole database', { skip }, async (t) => {
  const { url, all } = await runtimes(t, 1, { lockWaitMs: 2000 });
  const [runtime] = all;
  const { call } = runtime;
  const steps = [
    { key: 'a', kind: 'external' },
    { key: 'list', kind: 'capability', capability: 'fs/list', input: { path: '.' }, dependsOn: ['a'] },
    { key: 'event', kind: 'wait-for-event', dependsOn: ['list'] },
  ];
  await call('workflow-definition/create', { id: 'd', name: 'Three', steps });
  await call('queue/set', { name: 'default', concurrency: 5, rateLimit: { count: 100, perMs: 1 } });
  const release = await hold(t, url, `select pg_advisory_xact_lock_shared(${WRITE_LOCK})`);

  await append(runtime, 'g', 0, { operationId: 'once' });
  const { id } = await call('workflow-run/create', { definitionId: 'd', goalId: 'g', concurrencyKey: 'k' });
  await call('workflow-run/deliver-wait-event', { id, event: { type: 'early' } });
  const { stepKey, claimToken } = (await call('workflow-run/claim-step', { workerId: 'w' })).claim;
  await call('workflow-run/set-step-status', { id, stepKey, claimToken, status: 'succeeded' });
  assert.equal((await call('workflow-run/execute-ready', { id })).status, 'succeeded');

  const child = workflow({ name: 'child' }, (ctx) => ctx.step('a', () => 1));
  const parent = workflow({ name: 'parent' }, (ctx) =>
    ctx.sleep('nap', 5).then(() => ctx.child('c', child, undefined)),
  );
  const stop = new AbortController();
  const working = runWorkflows(runtime, { workflows: [parent, child], signal: stop.signal });
  assert.equal(
    await (await startWorkflow(runtime, parent, undefined)).result().finally(() => stop.abort()),
    1,
  );
  await working;

  const creating = call('goal/create', { title: 'Needs it all' });
  await until(() => isWaitingForAll(url));
  await Promise.all([release(), creating]);
});

test('a damaged run at the head of a line does not stop the claims', { skip }, async (t) => {
  const { url, all } = await runtimes(t, 1);
  const [{ call }] = all;
  await call('workflow-definition/create', oneStep);
  for (const id of ['damaged', 'b', 'c']) await call('workflow-run/create', { id, definitionId: 'd' });
  await sqlOn(url, `update "workflowRuns" set metadata = '{' where id = 'damaged'`);
  const answers = await Promise.all(
    [0, 1].map(() => call('workflow-run/claim-step', { workerId: 'w', waitMs: 5000 })),
  );
  assert.deepEqual(new Set(answers.map(({ claim }) => claim.workflowRunId)), new Set(['b', 'c']));
});

test('any text survives a batch', { skip }, async (t) => {
  const { all } = await runtimes(t, 1);
  const [{ call }] = all;
  const odd = 'é漢🙂\0 \uFDD00 \uFDD01 "\\ $1';
  await call('workflow-definition/create', oneStep);
  const { id } = await call('workflow-run/create', { definitionId: 'd', input: odd, metadata: { odd } });
  const { stepKey, claimToken } = (await call('workflow-run/claim-step', { workerId: odd })).claim;
  await call('workflow-run/set-step-status', { id, stepKey, claimToken, status: 'failed', error: odd });
  const { input, metadata, error } = await call('workflow-run/read', { id });
  assert.deepEqual([input, metadata.odd, error.message], [odd, odd, `Step a: ${odd}`]);
});
