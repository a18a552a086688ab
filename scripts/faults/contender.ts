/** One of the processes of `contention.ts`. It does what its seed says, and prints each answer as a line of history. */
import { writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { HolonError } from 'holon-runtime/protocol';
import { Runtime } from 'holon-runtime/runtime-core';
import { runWorkflows, workflow } from 'holon-runtime/workflows';
import type { Entry } from './history.ts';

const [db = '', seedText, startText] = process.argv.slice(2);
const LEASE_MS = 3000;
let state = Number(seedText);
const pick = (below: number): number =>
  Math.floor(((state = (state * 48_271) % 2_147_483_647) / 2_147_483_647) * below);
/** The same clock in every process of a machine. */
const nowMs = (): number => Number(process.hrtime.bigint() / 1000n) / 1000;
/** A number that the other processes are likely to choose at about the same time. */
const shared = (everyMs: number): number =>
  Math.max(0, Math.floor((nowMs() - Number(startText)) / everyMs) - pick(3));
const record = (entry: Entry): unknown => writeSync(1, `${JSON.stringify(entry)}\n`);

const runtime = await Runtime.open(db, { config: false });
const { call } = runtime;
let isWindingDown = false;
process.stdin.on('data', () => (isWindingDown = true)).on('end', () => process.exit());

async function repeat(act: () => Promise<unknown>, pauseMs: number, untilTheEnd = false): Promise<void> {
  while (untilTheEnd || !isWindingDown) {
    await act().catch((error: unknown) =>
      record({
        is: 'error',
        kind: error instanceof HolonError ? error.kind : 'thrown',
        message: String(error) + (error instanceof Error && error.cause ? ` ${inspect(error.cause)}` : ''),
      }),
    );
    await sleep(pick(pauseMs));
  }
}

async function append(): Promise<void> {
  const n = shared(15);
  const goalId = `g${n % 3}`;
  const events = [{ kind: 'acme.note', payload: { n } }];
  const { lastSeq } = await call('session-event/append', { goalId, events, operationId: `append-${n}` });
  record({ is: 'appended', goalId, n, seq: lastSeq });
}

const followed = `g${pick(3)}`;
let afterSeq = 0;
async function follow(): Promise<void> {
  const { items, lastSeq } = await call('session-event/list', { goalId: followed, afterSeq, waitMs: 1000 });
  record({
    is: 'seen',
    goalId: followed,
    afterSeq,
    events: items.map(({ seq, payload }) => [seq, payload.n as number]),
  });
  afterSeq = lastSeq;
}

async function createGraph(): Promise<void> {
  const operationId = `graph-${shared(200)}`;
  const { id } = await call('workflow-run/create', {
    definitionId: 'd',
    metadata: { operationId },
    operationId,
  });
  record({ is: 'created', operationId, id });
}

async function workOnGraph(): Promise<void> {
  const sentAt = nowMs();
  const { claim } = await call('workflow-run/claim-step', {
    workerId: 'w',
    queue: 'limited',
    leaseMs: LEASE_MS,
    waitMs: 500,
  });
  if (claim === null) return;
  const { workflowRunId: id, stepKey, claimToken } = claim;
  const from = nowMs();
  record({ is: 'effect', id, stepKey });
  await sleep(40 + pick(60));
  record({ is: 'held', from, to: Math.min(nowMs(), sentAt + LEASE_MS) });
  await call('workflow-run/set-step-status', { id, stepKey, claimToken, status: 'succeeded' });
  record({ is: 'reported', id, stepKey });
}

const child = workflow({ name: 'child' }, (ctx) =>
  ctx.step('act', () => void record({ is: 'effect', id: ctx.runId, stepKey: 'act' })),
);
const parent = workflow({ name: 'parent' }, async (ctx) => {
  await Promise.all([0, 1, 2].map((n) => ctx.child(`child ${n}`, child, undefined)));
});

/** Every other one is under a goal that is soon deleted, and every third shares a key. */
async function createFamily(): Promise<void> {
  const n = shared(400);
  const goalId = n % 2 === 0 ? `brief${n}` : `g${n % 3}`;
  if (n % 2 === 0) await call('goal/create', { id: goalId, title: 'Brief', operationId: goalId });
  const operationId = `family-${n}`;
  const concurrencyKey = n % 3 === 0 ? 'one' : undefined;
  const params = {
    id: operationId,
    function: 'parent',
    goalId,
    concurrencyKey,
    metadata: { operationId },
    operationId,
  };
  const { id } = await call('workflow-run/create', params);
  if (n % 2 === 1) record({ is: 'created', operationId, id });
}

async function disturb(): Promise<void> {
  const n = shared(400) - 1;
  if (n % 5 === 0) {
    await call('workflow-run/cancel', { id: `family-${n}` });
    record({ is: 'cancelled', id: `family-${n}` });
  } else if (n % 4 === 0) {
    await call('goal/delete', { id: `brief${n}` });
    record({ is: 'deleted', goalId: `brief${n}` });
  } else {
    await call('session-event/append', {
      goalId: `brief${n}`,
      events: [{ kind: 'acme.note', payload: { n } }],
    });
  }
}

/** Nothing that happens here is a reason for a worker to stop. */
function workOnFunctions(): Promise<void> {
  return runWorkflows(runtime, { workflows: [parent, child], concurrency: 2, leaseMs: LEASE_MS }).catch(
    (cause: unknown) => Promise.reject(new Error('The worker stopped.', { cause })),
  );
}

record({ is: 'ready' });
await Promise.all([
  repeat(append, 100),
  repeat(follow, 200),
  repeat(createGraph, 600),
  repeat(createFamily, 1000),
  repeat(disturb, 800),
  repeat(workOnGraph, 10, true),
  repeat(workOnFunctions, 100, true),
]);
