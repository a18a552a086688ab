/** One attempt of a capability step, for any kind of run: its claim, its lease and its outcome. */
import { type Awaitable, type Evidence, HolonError, toHolonError, wireBytes } from '#protocol';
import type { Footprint, StepState, Watch } from '#store';
import type { Step } from '../approvals/admission.ts';
import { recordEvidence } from '../approvals/evidence.ts';
import { failed } from '../capabilities/capability.ts';
import { isRepeatable } from '../capabilities/catalog.ts';
import { invoke } from '../capabilities/invoke.ts';
import { changesBefore } from '../handlers/changes-before.ts';
import type { Context, Execution, RegisteredCapability } from '../handlers/context.ts';
import { Flow } from './flow.ts';
import { isDriven, isFinal } from './machine.ts';
import { finishStep } from './progress.ts';

/** Leaves room in an evidence record for its other fields. */
const MAX_EVIDENCE_BYTES = 2 * 1024 * 1024 - 8192;
/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A step that may go ahead. */
export interface Task extends Step<RegisteredCapability> {
  readonly flowId: string;
  /** A dry run has none, because it does not count as an attempt. */
  readonly claimToken: string | null;
  readonly timeoutMs?: number;
  /** If it fails, the step is ready again as though it had not run. */
  readonly tentative?: boolean;
}

/** It is renewed at a third of `leaseMs`, so it lapses only if its process dies or hangs. */
export interface Lease {
  readonly leaseMs: number;
  /** Announced when the task may no longer be wanted. */
  readonly topic: string;
  /** For a kind of run whose writes can go beside those of other processes. */
  readonly footprint?: Footprint;
  readonly isWanted: (flow: Flow) => Awaitable<boolean>;
}

/** Returns the claim's token. The attempt is on disk once the flow's transaction has committed. */
export async function claimStep(
  flow: Flow,
  step: StepState,
  holder: { workerId: string; leaseMs: number; idempotent: boolean },
): Promise<string> {
  const claimToken = crypto.randomUUID();
  await flow.signal(step, { cause: 'claimed', claimToken, ...holder });
  return claimToken;
}

export interface Outcome {
  readonly output: unknown;
  readonly error: HolonError | undefined;
  /** It was stopped from outside, so nobody knows how much of its effect happened. */
  readonly interrupted: boolean;
  readonly timedOut?: boolean;
}

/** Runs a task outside any transaction. It is stopped when the call is cancelled, its lease is lost or its time is up. */
export async function perform(task: Task, execution: Execution, lease: Lease): Promise<Outcome> {
  const [unwanted, late, done] = [new AbortController(), new AbortController(), new AbortController()];
  const signal = AbortSignal.any([execution.signal, unwanted.signal, late.signal]);
  const watching = keepLease(task, lease, execution, done.signal).finally(
    () => done.signal.aborted || unwanted.abort(),
  );
  const timer = task.timeoutMs && setTimeout(() => late.abort(), Math.min(task.timeoutMs, MAX_TIMER_MS));
  const keep = (summary: string, data: unknown): Promise<void> =>
    execution.write(async (context) => {
      await recordEvidence(context, { ...evidenceOf(task), kind: 'observation', summary, data });
    }, lease.footprint);
  execution.begin();
  try {
    return {
      output: await invoke({ ...task, dryRun: task.claimToken === null, signal, keep }, execution),
      error: undefined,
      interrupted: false,
    };
  } catch (thrown) {
    const error = toHolonError(thrown);
    const output = error.details?.output ?? null;
    if (!late.signal.aborted) return { output, error, interrupted: signal.aborted };
    return {
      output,
      error: failed(`It took more than ${task.timeoutMs} ms.`),
      interrupted: false,
      timedOut: true,
    };
  } finally {
    clearTimeout(timer);
    done.abort();
    await watching;
  }
}

/** Returns when the task is done, or is no longer wanted. */
async function keepLease(task: Task, lease: Lease, execution: Execution, done: AbortSignal): Promise<void> {
  async function check(context: Context, renew: boolean): Promise<Watch | undefined> {
    const flow = await Flow.load(context, task.flowId);
    const step = await flow.step(task.key);
    if ((task.claimToken ?? step.claimToken) !== step.claimToken || !(await lease.isWanted(flow)))
      return undefined;
    if (renew && task.claimToken !== null)
      await flow.signal(step, { cause: 'renewed' }).then(() => flow.save());
    return context.tx.watch(lease.topic);
  }
  for (let renewAt = performance.now() + lease.leaseMs / 3; !done.aborted; ) {
    const renew = performance.now() >= renewAt;
    if (renew) renewAt = performance.now() + lease.leaseMs / 3;
    const checking = renew
      ? execution.write((context) => check(context, true), lease.footprint)
      : execution.read((context) => check(context, false));
    const watch = await checking.catch((error: unknown) =>
      // A store that is busy or full is no reason to kill a step halfway. A goal that is gone is.
      error instanceof HolonError && error.kind === 'not_found'
        ? undefined
        : { changed: new Promise<void>(() => {}), stop() {} },
    );
    if (watch === undefined) return;
    await changesBefore(watch.changed, renewAt, [done]).finally(() => watch.stop());
  }
}

function evidenceOf({
  key,
  owner,
  scope,
}: Task): Pick<Evidence, 'stepKey' | 'runId' | 'workflowRunId' | 'goalId'> {
  return { stepKey: key, runId: owner.runId, workflowRunId: owner.workflowRunId, goalId: scope.goalId };
}

/** An output that is too large must not keep a step that has run from being recorded as run. */
function storableOutput(output: unknown): unknown {
  const bytes = wireBytes(output);
  return bytes > MAX_EVIDENCE_BYTES ? { omitted: 'The output was too large to keep.', bytes } : output;
}

/** Stores the evidence and moves the step. Returns the step, unless the outcome no longer counts. */
export async function conclude(flow: Flow, task: Task, outcome: Outcome): Promise<StepState | undefined> {
  const { error, interrupted } = outcome;
  const step = await flow.step(task.key);
  const isDryRun = task.claimToken === null;
  const isHolder = !isDryRun && step.claimToken === task.claimToken;
  // This very outcome is stored already, by a commit whose answer was lost.
  if (isHolder && isFinal(step)) return undefined;
  const output = storableOutput(outcome.output);
  const result = error
    ? `${interrupted ? 'was interrupted' : 'failed'}: ${shortMessage(error)}`
    : 'succeeded';
  const summary = `${task.capability.key}${isDryRun ? ' (dry run)' : ''} ${result}`;
  await recordEvidence(flow.context, {
    ...evidenceOf(task),
    kind: isDryRun ? 'dry-run' : 'output',
    summary,
    data: output,
  });
  // If it has been reclaimed, decided or cancelled meanwhile, that stands.
  if (!isHolder) return undefined;
  if (error === undefined) return finishStep(flow, step, output);
  // A plan's steps outlive its runs, so cancelling those must not use up a harmless step's repeats.
  if (interrupted ? isDriven(flow.run) && isRepeatable(task.capability) : task.tentative)
    return flow.signal(step, { cause: 'rerun' });
  if (interrupted) return flow.signal(step, { cause: 'interrupted' });
  const { kind = error.kind, retriable } = (error.kind === 'capability_failed' && error.details) || {};
  const reason = { kind: outcome.timedOut ? 'timed-out' : String(kind), message: shortMessage(error) };
  return flow.signal(step, { cause: 'attempt-failed', error: reason, retriable: retriable !== false });
}

export function shortMessage({ message }: { readonly message: string }): string {
  return message.slice(0, 1000).toWellFormed();
}
