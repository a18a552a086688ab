import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { workflow } from 'holon-runtime/workflows';
import { refusal } from '#testing';
import { define, fail, inMemory, statuses } from './setup.ts';

/** Runs `body` as the run `first` while it is broken, and mends it. */
async function afterFailure(t, body, others = () => []) {
  const state = { isBroken: true, log: [] };
  const w = define((ctx) => body(ctx, state));
  const world = await inMemory(t, [w, ...others(state)]);
  await world.start(w, null, { id: 'first' });
  state.isBroken = false;
  async function retry(more = {}) {
    state.log.length = 0;
    const { id } = await world.call('workflow-run/retry', { id: 'first', ...more });
    await world.advance();
    return world.read(id);
  }
  return { ...world, state, log: state.log, retry };
}

test('a retry keeps what had finished, in children too, and does again what was undone or is named', async (t) => {
  const act = (ctx, log, name, options = {}) => ctx.step(name, () => log.push(name), options);
  const child = (state) =>
    workflow({ name: 'child' }, async (ctx) => [
      await act(ctx, state.log, 'inner'),
      await ctx.step('breaks', () => state.isBroken && fail()),
    ]);
  const { state, log, retry } = await afterFailure(
    t,
    async (ctx, { log }) => {
      await act(ctx, log, 'undone', { undo: () => {} });
      await act(ctx, log, 'kept');
      await ctx.step('caught', () => (log.push('caught'), fail())).catch(() => {});
      try {
        await ctx.child('child', { name: 'child' }, null);
      } catch (cause) {
        await act(ctx, log, 'alarm');
        throw new Error('Wrapped.', { cause });
      }
      await act(ctx, log, 'last');
      return ctx.uuid();
    },
    (state) => [child(state)],
  );
  assert.deepEqual(log, ['undone', 'kept', 'caught', 'inner', 'alarm']);
  state.isBroken = true;
  const second = await retry();
  assert.deepEqual(log, ['undone', 'alarm']);
  state.isBroken = false;
  const third = await retry({ id: second.id });
  assert.deepEqual([log, third.retryOf], [['undone', 'last'], second.id]);
  const fourth = await retry({ id: third.id, fromStep: 'last' });
  assert.deepEqual([log, fourth.output], [['last'], third.output]);
});

const payEach = (nameOf) => async (ctx, state) => {
  const results = await Promise.allSettled(
    ['alice', 'bob', 'carol'].map(async (who) => {
      const prepare = () => (who === 'alice' ? state.isBroken && fail() : sleep(20));
      await ctx.step(nameOf('prepare', who), prepare, { idempotent: true });
      await ctx.step(nameOf('pay', who), () => state.log.push(who));
    }),
  );
  for (const { reason } of results) if (reason) throw reason;
};

test('a retry repeats nothing that another branch finished after the failure', async (t) => {
  const { log, retry } = await afterFailure(
    t,
    payEach((what, who) => `${what} ${who}`),
  );
  assert.deepEqual(log, ['bob', 'carol']);
  assert.deepEqual([(await retry()).status, log], ['succeeded', ['alice']]);
});

test('a retry that would mix up the numbered steps of two branches is refused', async (t) => {
  const { log, retry } = await afterFailure(
    t,
    payEach((what) => what),
  );
  assert.match((await refusal(retry(), 'invalid_state')).fix, /"prepare" as fromStep/);
  await retry({ fromStep: 'prepare' });
  assert.deepEqual(
    log.toSorted((a, b) => a.localeCompare(b)),
    ['alice', 'bob', 'carol'],
  );
});

test('an undone step gets a new idempotency key, and the failed one keeps its own', async (t) => {
  const { log, retry } = await afterFailure(t, async (ctx, state) => {
    await ctx.step('book', ({ idempotencyKey }) => state.log.push(idempotencyKey), { undo: () => {} });
    await ctx.step(
      'charge',
      ({ idempotencyKey }) => state.log.push(idempotencyKey) && state.isBroken && fail(),
    );
  });
  await retry({ newId: 'second' });
  assert.deepEqual(log, ['second/book', 'first/charge']);
});

test('a step that timed out or had its result refused is not repeated without a decision', async (t) => {
  for (const result of [1n, new Promise(() => {})]) {
    const { log, retry } = await afterFailure(t, (ctx, { log }) =>
      ctx.step('charge', () => (log.push('charge'), result), { timeoutMs: 5 }),
    );
    assert.deepEqual([statuses(await retry()), log], [{ charge: 'needs-decision' }, []]);
  }
});

test('a retry has the events that no step had taken', async (t) => {
  const { state, call, advance, retry, read } = await afterFailure(t, async (ctx, state) => {
    await ctx.sleep('pause', 10);
    await ctx.step('breaks', () => state.isBroken && fail());
    return (await ctx.waitForEvent('paid')).payload;
  });
  state.isBroken = true;
  await call('workflow-run/deliver-wait-event', { id: 'first', event: { type: 'paid', payload: 7 } });
  await advance(10);
  state.isBroken = false;
  assert.deepEqual([(await read('first')).status, (await retry()).output], ['failed', 7]);
});

test('a branch’s failure may be caught late, and any other unhandled rejection still ends the process', () => {
  const program = `
    import { testWorkflows, workflow } from 'holon-runtime/workflows';
    const w = workflow({ name: 'w' }, async (ctx) => {
      const branch = (async () => await ctx.step('breaks', () => JSON.parse('{')))();
      await ctx.sleep('pause', 10);
      return branch.catch(({ name }) => name);
    });
    const { start, advance } = await testWorkflows({ workflows: [w] });
    const run = await start(w);
    await advance(10);
    console.log(await run.result());
    Promise.reject(new Error('Another.'));`;
  const { status, stdout, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', program], {
    encoding: 'utf8',
  });
  assert.deepEqual([status === 0, stdout], [false, 'SyntaxError\n']);
  assert.match(stderr, /Another/);
});
