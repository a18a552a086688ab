/** That long work gives others a turn and stays atomic. How long they wait is the benchmark's to show. */
import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import fc from 'fast-check';
import { method, Type } from 'holon-runtime/protocol';
import { Runtime } from 'holon-runtime/runtime-core';
import { memoryClient, serveMemory } from 'holon-runtime/transport';
import { frame, note, RawServer, refusal, runtimeWithGoal, scratchDb, SEED, until } from '#testing';

const range = (length, make) => Array.from({ length }, (_, n) => make(n));
const provider = { supportsToolCalling: true, wireApi: 'test' };
const search = async (call, input) =>
  (await call('runtime-tool/call', { name: 'recall/search', input, provider })).output.hits;

function count(path, from) {
  const db = new Database(path);
  const rows = db.prepare(`select count(*) from ${from}`).pluck().get();
  db.close();
  return rows;
}

/** The goal `g`, large enough that deleting it takes many transactions, with something of it in each list. */
async function largeGoal(t, options) {
  const runtime = await runtimeWithGoal(t, scratchDb(), options);
  const { call } = runtime;
  await call('turn/start', { id: 't', goalId: 'g', input: 'Go', operationId: 'turn' });
  await call('question/create', { goalId: 'g', text: 'Why?' });
  await call('workflow-definition/create', { id: 'd', name: 'D', steps: [{ key: 'a', kind: 'external' }] });
  await call('workflow-run/create', { id: 'r', definitionId: 'd', goalId: 'g' });
  await call('session-event/append', { goalId: 'g', events: range(20_000, (n) => note(`zyxwvu ${n}`)) });
  await search(call, { query: 'zyxwvu' });
  return runtime;
}

async function assertGone({ call }) {
  await refusal(call('turn/read', { id: 't' }), 'not_found');
  await refusal(call('workflow-run/read', { id: 'r' }), 'not_found');
  await refusal(call('operation/read', { id: 'turn' }), 'not_found');
  await refusal(call('session-event/append', { goalId: 'g', events: [note(1)] }), 'not_found');
  for (const list of ['goal/list', 'inbox/list', 'question/list', 'workflow-run/list'])
    assert.deepEqual((await call(list)).items, [], list);
  assert.deepEqual(await call('workflow-run/claim-step', { workerId: 'w' }), { claim: null });
}

test('while a large goal is deleted, others are served and see none of it, and its caller’s next call waits', async (t) => {
  const runtime = await largeGoal(t);
  const other = await memoryClient(runtime);
  t.after(() => other.close());
  let deleted = false;
  const calls = Promise.all([
    runtime.call('goal/delete', { id: 'g' }).then(() => (deleted = true)),
    runtime.call('goal/create', { id: 'g', title: 'Again' }),
  ]);
  await until(() =>
    other.call('goal/read', { id: 'g' }).then(
      ({ title }) => title === 'Again',
      () => true,
    ),
  );
  await refusal(other.call('turn/read', { id: 't' }), 'not_found');
  assert.equal(deleted, false, 'The other client had to wait for the end.');
  await calls;
  assert.deepEqual((await runtime.call('session-event/list', { goalId: 'g' })).items, []);
  await Promise.all([other.close(), runtime.close()]);
  assert(!readFileSync(runtime.path).includes('yxwvu'), 'Its words are still in the search index.');
});

test('a delete whose process is killed halfway stays whole, and the next writer finishes it', async (t) => {
  const { path } = await largeGoal(t);
  const server = await RawServer.initialized(path);
  server.write(frame(1, 'goal/delete', { id: 'g' }));
  await until(() => count(path, 'recallEntries') < 20_000);
  server.child.kill('SIGKILL');
  await server.exited;
  assert(count(path, 'sessionEvents') > 0, 'It was done in one transaction.');

  const next = await Runtime.open(path, { config: false });
  await assertGone(next);
  await next.close();
  assert.deepEqual([count(path, 'sessionEvents'), count(path, 'goals')], [0, 0]);
});

test('inside an embedder’s write, a large delete is part of that one transaction', async (t) => {
  const definition = method({
    summary: 'Reset.',
    effect: 'write',
    params: Type.Object({}),
    result: Type.Unknown(),
    example: {},
  });
  const reset = (_, { call }) =>
    call('goal/delete', { id: 'g' }).then(() => call('goal/create', { id: 'g', title: 'Again' }));
  const { call, path } = await largeGoal(t, {
    methods: { 'acme/reset': definition },
    handlers: { 'acme/reset': reset },
  });
  assert.deepEqual([(await call('acme/reset')).title, count(path, 'sessionEvents')], ['Again', 0]);
});

test('a search within one goal indexes no other, and a small goal’s words leave the index with it', async (t) => {
  const { call, path } = await largeGoal(t);
  for (const id of ['a', 'b']) await call('goal/create', { id, title: `The qponml of ${id}` });
  assert.equal((await search(call, { query: 'qponml QPONML qponml,', goalId: 'a' })).length, 1);
  assert.equal(count(path, `recallEntries where goalId = 'b'`), 0);
  await call('goal/delete', { id: 'a' });
  assert.equal(count(path, `recallIndex_data where instr(block, cast('ponml' as blob))`), 0);
});

test('a filter finds an event behind any number of others, and waits at the end', async (t) => {
  const { call } = await runtimeWithGoal(t);
  await call('session-event/append', { goalId: 'g', events: [...range(110_000, note), { kind: 'error' }] });
  const { items, hasMore } = await call('session-event/list', { goalId: 'g', kinds: ['error'] });
  assert.deepEqual([items[0].seq, hasMore], [110_001, false]);
  const waiting = call('session-event/list', { goalId: 'g', kinds: ['compaction'], waitMs: 30_000 });
  await call('session-event/append', { goalId: 'g', events: [{ kind: 'compaction' }] });
  assert.equal((await waiting).items[0].seq, 110_002);
});

test('the inbox pages through every kind of item in one order, either way', async (t) => {
  let now = Date.UTC(2026, 0, 1);
  const { call } = await runtimeWithGoal(t, ':memory:', { clock: () => new Date(now) });
  const gates = ['b', 'a'].map((key) => ({ key, kind: 'human-gate', prompt: key }));
  await call('workflow-definition/create', { id: 'gates', name: 'D', steps: gates });
  await call('workflow-definition/create', {
    id: 'work',
    name: 'D',
    steps: [{ key: 'a', kind: 'external' }],
  });
  const makers = [
    () => call('execution-approval/request', { tool: 'rm', effect: 'irreversible' }),
    () => call('question/create', { goalId: 'g', text: 'Why?' }),
    () => call('workflow-run/create', { definitionId: 'gates', goalId: 'g' }),
    () =>
      call('workflow-run/create', { definitionId: 'work' }).then(({ id }) =>
        call('workflow-run/claim-step', { id, workerId: 'w', leaseMs: 1 }),
      ),
    () => (now += 1),
  ];
  const picks = fc.sample(fc.nat(makers.length - 1), { seed: SEED, numRuns: 80 });
  for (const pick of [...picks, 4]) await makers[pick]();
  const { items: all } = await call('inbox/list', { limit: 1000 });
  assert.equal(
    all.length,
    picks.reduce((sum, pick) => sum + [1, 1, 2, 1, 0][pick], 0),
  );

  async function paged(name, params) {
    const page = await call(name, params);
    return [
      ...page.items,
      ...(page.nextCursor ? await paged(name, { ...params, cursor: page.nextCursor }) : []),
    ];
  }
  for (const limit of [1, 3]) {
    assert.deepEqual(await paged('inbox/list', { limit }), all);
    assert.deepEqual(await paged('inbox/list', { limit, order: 'desc' }), all.toReversed());
    assert.deepEqual(
      await paged('inbox/list', { limit, goalId: 'g' }),
      all.filter(({ goalId }) => goalId),
    );
    assert.deepEqual(
      (await paged('resume-decision/list', { limit })).map(({ id }) => id),
      all.filter(({ kind }) => kind === 'resume-decision').map(({ id }) => id),
    );
  }
});

test('approvals of one large input share it, and each shows and covers it whole', async (t) => {
  const inputs = [];
  const pay = {
    key: 'pay',
    description: 'Pay.',
    effect: 'irreversible',
    inputSchema: {},
    run: (input) => inputs.push(input.rows.splice(0).length),
  };
  const runtime = await runtimeWithGoal(t, scratchDb(), { capabilities: [pay] });
  const { call } = runtime;
  const steps = range(20, (n) => ({
    key: `s${n}`,
    kind: 'capability',
    capability: 'pay',
    requiresApproval: n % 2 === 0,
    input: { $from: '/input' },
  }));
  const input = { rows: range(10_000, (n) => `row ${n} `.repeat(10)) };
  await call('workflow-definition/create', { id: 'd', name: 'D', steps });
  await call('workflow-run/create', { id: 'r', definitionId: 'd', input });
  for (const { approvalId: id } of (await call('workflow-run/execute-ready', { id: 'r' })).steps)
    assert.deepEqual((await call('execution-approval/decide', { id, decision: 'approve' })).input, input);
  const page = await call('execution-approval/list');
  assert.deepEqual([page.items[0].input, page.items.length], [input, 4]);
  assert.equal((await call('workflow-run/execute-ready', { id: 'r' })).status, 'succeeded');
  assert.deepEqual(inputs, Array(20).fill(10_000), 'One step saw what another did to its input.');
  await runtime.close();
  assert(statSync(runtime.path).size < 3e6);
});

test('a pattern that backtracks is cut off with a refusal that names the limit', async (t) => {
  const inputSchema = { type: 'object', properties: { text: { type: 'string', pattern: '^(\\w+\\s?)*$' } } };
  const capabilities = [
    { key: 'say', description: 'Say.', effect: 'read-only', inputSchema, run: () => null },
  ];
  const { call } = await runtimeWithGoal(t, ':memory:', { capabilities });
  await call('workflow-definition/create', {
    id: 'd',
    name: 'D',
    steps: [{ key: 'a', kind: 'capability', capability: 'say', input: { $from: '/input' } }],
  });
  const run = async (text) =>
    call('workflow-run/execute-ready', {
      id: (await call('workflow-run/create', { definitionId: 'd', input: { text } })).id,
    });
  assert.match((await run(`${'a'.repeat(29)}!`)).error.message, /within 150 ms/);
  assert.equal((await run('two words')).status, 'succeeded');
});

test('once a batch’s reply is full its reads are not run, and its writes are', async (t) => {
  const runtime = await runtimeWithGoal(t);
  await runtime.call('session-artifact/create', {
    id: 'a',
    goalId: 'g',
    kind: 'log',
    name: 'Log',
    text: 'x'.repeat(6e6),
  });
  const { input, output } = serveMemory(runtime);
  const members = [
    ...range(40, (id) => frame(id, 'session-artifact/read', { id: 'a' })),
    frame(40, 'goal/create', { title: 'Last' }),
  ];
  output.end(`${frame('hello', 'runtime/initialize')}[${members.map((member) => member.trim()).join()}]\n`);
  const [first, ...rest] = JSON.parse((await input.toArray()).join('').split('\n')[1]);
  assert.deepEqual([first.result.bytes, rest.pop().result.title], [6e6, 'Last']);
  assert(rest.filter(({ error }) => error.data.details.applied).length < 10);
});

test('idle workers take no write lock when something unrelated is written', async (t) => {
  const runtime = await runtimeWithGoal(t);
  const worker = await Runtime.open(runtime.path, { config: false });
  t.after(() => worker.close());
  await runtime.call('workflow-definition/create', {
    id: 'd',
    name: 'D',
    steps: [{ key: 'a', kind: 'external' }],
  });
  const claiming = worker.call('workflow-run/claim-step', { workerId: 'w', waitMs: 60_000 });
  await worker.call('goal/list');
  const outside = new Database(runtime.path);
  const run = t.mock.method(Object.getPrototypeOf(outside.prepare('select 1')), 'run');
  const begun = (sql) => run.mock.calls.filter((one) => one.this.source === sql).length;
  for (let n = 1; n <= 5; n++) {
    outside.exec(`update goals set title = '${n}'`);
    await until(() => begun('COMMIT') >= n);
  }
  outside.close();
  assert.equal(begun('BEGIN IMMEDIATE'), 0);
  await runtime.call('workflow-run/create', { definitionId: 'd' });
  assert.equal((await claiming).claim.stepKey, 'a');
});
