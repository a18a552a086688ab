import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { runWorker, spawnClient } from 'holon-runtime/transport';
import { refusal, scratchDb, until } from '#testing';

async function withRun(t, ...steps) {
  const holon = await spawnClient({ db: scratchDb() });
  t.after(() => holon.close());
  const specs = steps.map((step, n) => ({ key: `s${n}`, kind: 'external', ...step }));
  await holon.call('workflow-definition/create', { id: 'd', name: 'Test', steps: specs });
  await holon.call('workflow-run/create', { id: 'r', definitionId: 'd' });
  const stop = new AbortController();
  const work = (options) => runWorker(holon, { signal: stop.signal, ...options });
  return { holon, stop, work, read: (params) => holon.call('workflow-run/read', { id: 'r', ...params }) };
}

test('a worker renews its lease, and reports what the handler returns or throws', async (t) => {
  const { stop, work, read } = await withRun(t, { retry: { maxAttempts: 2, backoffMs: 0 } });
  const handler = ({ attempt }) =>
    attempt === 1 ? Promise.reject(new Error('Not yet')) : sleep(1500, 'done');
  const working = work({ leaseMs: 900, concurrency: 2, handler });
  const run = await read({ stepKey: 's0', waitMs: 20_000 });
  assert.deepEqual([run.status, run.output, run.steps[0].attempts], ['succeeded', 'done', 2]);
  stop.abort();
  await working;
});

test('stopping finishes the step in hand and takes no other', async (t) => {
  const { stop, work, read } = await withRun(t, {}, {});
  await work({ handler: () => (stop.abort(), sleep(50)) });
  assert.deepEqual(
    (await read()).steps.map(({ status }) => status),
    ['succeeded', 'ready'],
  );
});

test('a cancelled run aborts the handler, and the worker goes on', async (t) => {
  const { holon, stop, work } = await withRun(t, {});
  const refused = [];
  const working = work({
    leaseMs: 150,
    handler: (_, { signal }) =>
      Promise.all([once(signal, 'abort'), holon.call('workflow-run/cancel', { id: 'r' })]).then(() => 1),
    onRefused: ({ kind }) => refused.push(kind),
  });
  await until(() => refused.length > 0);
  stop.abort();
  await working;
  assert.deepEqual(refused, ['stale_claim']);
});

test('an output that cannot be stored is left out, and its step is not repeated', async (t) => {
  const { stop, work, read } = await withRun(t, {
    idempotent: true,
    retry: { maxAttempts: 5, backoffMs: 0 },
  });
  await work({ handler: () => 'x'.repeat(3_000_000), onRefused: () => stop.abort() });
  const { steps, output } = await read({ stepKey: 's0' });
  assert.deepEqual([steps[0].status, steps[0].attempts], ['succeeded', 1]);
  assert.match(output.omitted, /larger than/);
});

test('a worker with wrong options says so', async (t) => {
  const { work } = await withRun(t, {});
  await refusal(work({ handler() {}, concurrency: 0 }), 'invalid_params');
  await refusal(work({ handler() {}, leaseMs: -1 }), 'invalid_params');
});

test('an error’s kind is kept, and one that is not retriable ends the retries', async (t) => {
  const { stop, work, read } = await withRun(t, { retry: { maxAttempts: 5, backoffMs: 0 } });
  const declined = ({ attempt }) =>
    Object.assign(new Error('No.'), { kind: 'card-declined', retriable: attempt < 2 });
  const working = work({ handler: (claim) => Promise.reject(declined(claim)) });
  const [{ attempts, error }] = (await read({ waitMs: 20_000 })).steps;
  stop.abort();
  await working;
  assert.deepEqual([attempts, error], [2, { kind: 'card-declined', message: 'No.' }]);
});
