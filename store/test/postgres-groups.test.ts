import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import fc from 'fast-check';
import { sql } from 'kysely';
import pg from 'pg';
import { HolonError, method, Type } from 'holon-runtime/protocol';
import { Store } from '#store';
import { RowInsert } from '../src/batches.ts';
import { NEEDS_NO_LOCK } from '../src/transaction.ts';
import { runtimeWithGoal, SEED, startPostgres, withoutPostgres as skip } from '#testing';

let cluster;
before(async () => (cluster = skip ? undefined : await startPostgres()));
after(() => cluster?.stop());

test('of writes that are held back, joined and undone in any mix, exactly those that succeed are kept', {
  skip,
}, async (t) => {
  const migrations = [(db) => sql`create table items (key text primary key, value bigint)`.execute(db)];
  const store = await Store.open(await cluster.database(), { migrations });
  t.after(() => store.close());
  const queue = store.queue();
  const PUT = 'insert into items values ($1, $2) on conflict (key) do update set value = excluded.value';
  const rows = new RowInsert('items', ['key', 'value'], {
    onConflict: (insert) =>
      insert.onConflict((conflict) => conflict.column('key').doUpdateSet({ value: sql`excluded.value` })),
  });
  const stored = async (tx) => new Map(await tx.tuples('select key, value from items', []));
  let [expected, next] = [new Map(), 0];

  async function perform(tx, { acts, fails }) {
    const before = new Map(expected);
    for (const act of acts) {
      if (act.acts)
        await tx.atomically(() => perform(tx, act)).catch(({ message }) => assert.equal(message, 'No.'));
      else if (act === 'read') assert.deepEqual(await stored(tx), expected);
      else
        for (let n = act === 'many' ? 90 : 1; n > 0; n--) {
          const key = act === 'again' ? `shared${++next % 3}` : `own${++next}`;
          expected.set(key, next);
          if (act === 'run' || act === 'send') await tx[act](PUT, [key, next], NEEDS_NO_LOCK);
          else rows.send(tx, [key, next], NEEDS_NO_LOCK, key);
        }
    }
    if (!fails) return;
    expected = before;
    throw new Error('No.');
  }

  const { work } = fc.letrec((tie) => ({
    work: fc.record({ fails: fc.boolean(), acts: fc.array(tie('act'), { maxLength: 4 }) }),
    act: fc.oneof(
      { maxDepth: 3 },
      ...['run', 'send', 'again', 'again', 'many', 'read'].map(fc.constant),
      tie('work'),
      tie('work'),
    ),
  }));
  const property = fc.asyncProperty(
    fc.array(work, { maxLength: 10 }),
    fc.boolean(),
    async (jobs, isShared) => {
      const traits = isShared ? { touches: () => ({}) } : undefined;
      await queue.write((tx) => tx.run('delete from items', []));
      expected = new Map();
      const outcomes = await Promise.allSettled(
        jobs.map((job) => queue.write((tx) => perform(tx, job), traits)),
      );
      assert.deepEqual(
        outcomes.map(({ reason }) => reason?.message),
        jobs.map(({ fails }) => (fails ? 'No.' : undefined)),
      );
      assert.deepEqual(await queue.read(stored), expected);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 100 });
});

const retry = { maxAttempts: 3, backoffMs: 30 };
const steps = [
  { key: 'a', kind: 'external', queue: 'x', idempotent: true, retry },
  { key: 'b', kind: 'external', queue: 'y', retry },
  { key: 'event', kind: 'wait-for-event', dependsOn: ['a'], timeoutMs: 300 },
  { key: 'c', kind: 'external', queue: 'x', dependsOn: ['a'], input: { $from: '/steps/a/output' }, retry },
  { key: 'join', kind: 'external', queue: 'y', idempotent: true, dependsOn: ['b', 'c', 'event'] },
];
const undone = {
  methods: {
    'acme/undone': method({
      summary: 'Call, then refuse.',
      effect: 'write',
      params: Type.Object({ call: Type.Unknown() }),
      result: Type.Unknown(),
      example: { call: [] },
    }),
  },
  handlers: {
    async 'acme/undone'(params, { call }) {
      await call(...params.call);
      throw new HolonError('blocked', 'No.');
    },
  },
};

test('workflow calls that share a group answer as they do one at a time on SQLite', { skip }, async (t) => {
  let now = Date.parse('2030-01-01T00:00:00Z');
  const options = { ...undone, clock: () => new Date(now) };
  const [grouped, single] = [
    await runtimeWithGoal(t, await cluster.database(), options),
    await runtimeWithGoal(t, ':memory:', options),
  ];
  for (const { call } of [grouped, single])
    await call('workflow-definition/create', { id: 'd', name: 'Mixed', steps });
  const [runs, claims, tokens, seen] = [[], [], new Map(), new Set()];
  const recent = (items, n, among) => items.at(-1 - (n % Math.min(items.length, among)));
  const outcome = (call) => call.catch(({ kind }) => kind);
  const comparable = (answer) =>
    JSON.stringify(answer, (key, value) => (/claimToken|decisionId/.test(key) ? !!value : value));

  function callFor(verb, n) {
    if (verb === 'create' || runs.length === 0)
      return ['workflow-run/create', { id: (runs[runs.length] = `r${runs.length}`), definitionId: 'd' }];
    if (verb === 'undo')
      return ['acme/undone', { call: callFor(['claim', 'report', 'cancel'][n % 3], n >> 2) }];
    if (verb === 'claim' || claims.length === 0)
      return [
        'workflow-run/claim-step',
        { workerId: 'w', leaseMs: 100, queue: [undefined, 'x', 'y'][n % 3] },
      ];
    const id = recent(runs, n, 8);
    if (verb === 'event') return ['workflow-run/deliver-wait-event', { id, event: { type: 'go' } }];
    if (verb !== 'report') return [`workflow-run/${verb}`, { id }];
    const { workflowRunId, stepKey, claimToken } = recent(claims, n, 10);
    const result = n % 7 > 1 ? { status: 'succeeded', output: n } : { status: n % 7 ? 'running' : 'failed' };
    return ['workflow-run/set-step-status', { id: workflowRunId, stepKey, claimToken, ...result }];
  }

  /** Of steps that became ready together either may be claimed first, so the replay names the one that was. */
  function replay([name, params], { claim }) {
    if (name === 'acme/undone') return undefined;
    const named = claim && { id: claim.workflowRunId, stepKey: claim.stepKey };
    const token = params.claimToken && { claimToken: tokens.get(params.claimToken) };
    return outcome(single.call(name, { ...params, ...named, ...token }));
  }

  const verbs = Object.entries({
    create: 3,
    claim: 14,
    report: 14,
    event: 2,
    pause: 1,
    resume: 3,
    read: 2,
    undo: 1,
  });
  const move = fc.tuple(
    fc.constantFrom(...verbs.flatMap(([verb, weight]) => Array(weight).fill(verb))),
    fc.noBias(fc.nat(999)),
  );
  const group = fc.tuple(fc.array(move, { maxLength: 40, size: 'max' }), fc.noBias(fc.nat(60)));
  for (const [moves, passedMs] of fc.sample(group, { seed: SEED, numRuns: 100 })) {
    now += passedMs;
    const calls = moves.map(([verb, n]) => callFor(verb, n));
    const answers = await Promise.all(calls.map((call) => outcome(grouped.call(...call))));
    for (const [at, answer] of answers.entries()) {
      const alone = await replay(calls[at], answer);
      if (alone) assert.equal(comparable(answer), comparable(alone), JSON.stringify(calls[at]));
      if (answer.claim) tokens.set((claims[claims.length] = answer.claim).claimToken, alone.claim.claimToken);
      seen.add(
        answer.claim === null
          ? 'no work'
          : (answer.runStatus ?? answer.status ?? (answer.claim ? 'claim' : answer)),
      );
    }
  }
  for (const id of runs) {
    const [ours, theirs] = await Promise.all(
      [grouped, single].map(async ({ call }) => {
        // A write that finds nothing to do still stores what the clock has changed.
        await call('workflow-run/claim-step', { id, workerId: 'w', queue: 'none' });
        const { items } = await call('workflow-run/events', { id, limit: 1000 });
        assert.deepEqual(
          items.map(({ seq }) => seq),
          items.map((_, at) => at + 1),
        );
        return comparable([
          await call('workflow-run/read', { id }),
          items.filter(({ stepKey }) => stepKey).map(({ stepKey, payload }) => [stepKey, payload]),
        ]);
      }),
    );
    assert.equal(ours, theirs);
  }
  for (const wanted of ['claim', 'no work', 'succeeded', 'failed', 'paused', 'stale_claim', 'blocked'])
    assert(seen.has(wanted), `No ${wanted}`);
});

test('claims in one group take the steps that have waited longest, among those that the group itself frees', {
  skip,
}, async (t) => {
  let now = Date.parse('2030-01-01T00:00:00Z');
  const { call } = await runtimeWithGoal(t, await cluster.database(), { clock: () => new Date(now++) });
  await call('workflow-definition/create', { id: 'd', name: 'One', steps: [{ key: 'a', kind: 'external' }] });
  const create = (id) => call('workflow-run/create', { id, definitionId: 'd' });
  const claim = async () => (await call('workflow-run/claim-step', { workerId: 'w' })).claim?.workflowRunId;
  for (const id of ['r1', 'r2', 'r3', 'r4', 'r5']) await create(id);
  await call('workflow-run/pause', { id: 'r1' });
  void create('r6');
  void call('workflow-run/resume', { id: 'r1' });
  void call('workflow-run/cancel', { id: 'r2' });
  void call('workflow-run/cancel', { id: 'r3' });
  assert.deepEqual(await Promise.all([claim(), claim(), claim()]), ['r1', 'r4', 'r5']);
  void create('r7');
  assert.deepEqual(await Promise.all([claim(), claim(), claim()]), ['r6', 'r7', undefined]);
});

test('a lease that begins in a group can lapse in it', { skip }, async (t) => {
  let now = Date.parse('2030-01-01T00:00:00Z');
  const { call } = await runtimeWithGoal(t, await cluster.database(), {
    clock: () => new Date((now += 1000)),
  });
  await call('workflow-definition/create', { id: 'd', name: 'One', steps: [{ key: 'a', kind: 'external' }] });
  const { id } = await call('workflow-run/create', { definitionId: 'd' });
  const [, run] = await Promise.all([
    call('workflow-run/claim-step', { workerId: 'w', leaseMs: 500 }),
    call('workflow-run/read', { id }),
  ]);
  assert.equal(run.steps[0].status, 'needs-decision');
});

test('fifty calls that pass data and keep receipts need no more queries than a few', { skip }, async (t) => {
  const options = {
    methods: {
      'workflow-run/mine': method({
        ...undone.methods['acme/undone'],
        params: Type.Object({ id: Type.Integer() }),
        example: { id: 1 },
      }),
    },
    handlers: { 'workflow-run/mine': () => null },
  };
  const { call } = await runtimeWithGoal(t, await cluster.database(), options);
  const pair = [
    { key: 'a', kind: 'external', queue: 'a', input: { $from: '/input' } },
    {
      key: 'b',
      kind: 'external',
      queue: 'b',
      dependsOn: ['a'],
      input: [{ $from: '/input' }, { $from: '/steps/a/output' }],
    },
  ];
  await call('workflow-definition/create', { id: 'd', name: 'Pair', steps: pair });
  const query = t.mock.method(pg.Client.prototype, 'query');
  async function together(name, each) {
    query.mock.resetCalls();
    const calls = each.map((params) =>
      call(`workflow-run/${name}`, { ...params, operationId: crypto.randomUUID() }),
    );
    const results = await Promise.all(calls);
    const texts = query.mock.calls.map(({ arguments: [sent] }) => sent.text ?? sent);
    const count = (pattern) => texts.filter((text) => pattern.test(text)).length;
    // On a slow machine they take more than one group.
    assert(count(/^select/) <= 12 * count(/^commit/), texts.join('\n'));
    return results;
  }
  const numbers = Array.from({ length: 50 }, (_, n) => n);
  const claim = async (queue) =>
    (
      await together(
        'claim-step',
        numbers.map(() => ({ workerId: 'w', queue })),
      )
    ).map((result) => result.claim);
  await together(
    'create',
    numbers.map((input) => ({ definitionId: 'd', input })),
  );
  const reports = (await claim('a')).map(({ workflowRunId: id, stepKey, claimToken, input }) => ({
    id,
    stepKey,
    claimToken,
    status: 'succeeded',
    output: input + 100,
  }));
  await together('set-step-status', reports);
  assert.deepEqual(
    new Map((await claim('b')).map(({ input }) => input)),
    new Map(numbers.map((n) => [n, n + 100])),
  );

  // Neither a repeat within the group nor an embedder's method is taken for what was read ahead.
  const create = () => call('workflow-run/create', { definitionId: 'd', input: 0, operationId: 'once' });
  const [first, , again] = await Promise.all([create(), call('workflow-run/mine', { id: 5 }), create()]);
  assert.equal(again.id, first.id);
});
