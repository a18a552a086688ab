/** What every executed step goes through, whoever owns it: policy, approval, lease and evidence. */
import { HolonError, type Policy, quote, type Reason, toHolonError, type Trust, wireBytes } from '#protocol';
import { approvals, type StoredApproval } from '#store';
import { openApproval, settleApproval } from '../approvals/approvals.ts';
import { recordEvidence } from '../approvals/evidence.ts';
import { judge } from '../approvals/policy.ts';
import { failed } from '../capabilities/capability.ts';
import { type ExecutionScope, invoke } from '../capabilities/invoke.ts';
import { changesBefore } from '../handlers/changes-before.ts';
import type { Context, Execution, RegisteredCapability } from '../handlers/context.ts';
import { sha256 } from '../sha256.ts';

/** Leaves room in an evidence record for its other fields. */
const MAX_EVIDENCE_BYTES = 2 * 1024 * 1024 - 8192;
/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface Step {
  readonly id: string;
  readonly key: string;
  readonly capability: Pick<RegisteredCapability, 'key' | 'effect' | 'argv'>;
  readonly input: unknown;
  /** The input as its plan or definition has it. A secret counts only where this names it. */
  readonly inputTemplate: unknown;
  /** Set where the input is large and follows from `inputTemplate` alone, so that an approval need not store it. */
  readonly inputBytes?: number;
  readonly scope: ExecutionScope;
  readonly owner: {
    readonly runId: string | null;
    readonly workflowRunId: string | null;
    readonly trust: Trust;
    readonly policy: Policy | null;
  };
}

/** A step that may go ahead. */
export interface Task extends Step {
  readonly capability: RegisteredCapability;
  readonly dryRun: boolean;
  readonly timeoutMs?: number;
}

export function verdictOn(context: Context, { capability, owner }: Step): ReturnType<typeof judge> {
  const intent = { name: capability.key, effect: capability.effect, trust: owner.trust };
  return judge(intent, context.services.configuration.policy, owner.policy);
}

export function deniedByPolicy({ capability }: Step): Reason {
  return { kind: 'denied-by-policy', message: `The policy denies ${quote(capability.key)}.` };
}

/**
 * The approval of this very input, program and folder. With `ask`, one is opened if there is none. A step
 * that has to ask anew, as a plan's does for each attempt, gives another `round`.
 */
export async function approvalFor(
  context: Context,
  step: Step,
  round: number,
  ask: boolean,
): Promise<StoredApproval | undefined> {
  const { capability, scope, inputBytes } = step;
  const input = inputBytes === undefined ? step.input : step.inputTemplate;
  const { runId, workflowRunId, trust } = step.owner;
  const covered = [runId, step.id, round, capability.key, capability.argv, input, scope.root];
  if (inputBytes !== undefined) covered.push('template');
  const id = `step-${sha256(JSON.stringify(covered)).slice(0, 24)}`;
  const approval = await approvals.find(context, { id });
  // Anybody can request an approval under an id of their choice, but not in a run's name.
  if (approval && approval.runId === runId && approval.workflowRunId === workflowRunId) {
    const reopens = ask && approval.status === 'cancelled';
    return reopens
      ? settleApproval(context, approval, { status: 'pending', decidedBy: null, note: null })
      : approval;
  }
  if (!ask) return undefined;
  const shown = { tool: capability.key, effect: capability.effect, input, inputBytes, trust };
  return openApproval(context, {
    id,
    ...shown,
    goalId: scope.goalId,
    runId,
    workflowRunId,
    stepKey: step.key,
  });
}

/** What keeps a step from starting, if anything does. With `mustAsk`, no policy can spare it an approval. */
export async function clearance(
  context: Context,
  step: Step,
  round: number,
  mustAsk = false,
): Promise<{ refused: Reason } | { awaits: string } | undefined> {
  const verdict = verdictOn(context, step);
  if (verdict === 'deny') return { refused: deniedByPolicy(step) };
  const ask = mustAsk || verdict === 'ask';
  const approval = await approvalFor(context, step, round, ask);
  // A person's no stands, even in a process that would not have asked.
  if (approval?.status === 'rejected')
    return {
      refused: { kind: 'approval-rejected', message: `The step ${quote(step.key)} was not approved.` },
    };
  return ask && approval?.status === 'pending' ? { awaits: approval.id } : undefined;
}

/** How a task's owner keeps it. It is renewed at a third of `ms`, so it lapses only if its process dies or hangs. */
export interface Lease {
  readonly ms: number;
  /** Announced when `hold` may have turned false. */
  readonly topic: string;
  /** Whether the task is still wanted from this holder. With `renew`, the context is a write. */
  hold(context: Context, renew: boolean): Promise<boolean>;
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
  const watching = holdLease(lease, execution, done.signal).finally(
    () => done.signal.aborted || unwanted.abort(),
  );
  const timer = task.timeoutMs && setTimeout(() => late.abort(), Math.min(task.timeoutMs, MAX_TIMER_MS));
  const keep = (summary: string, data: unknown): Promise<void> =>
    execution.write(async (context) => {
      await recordEvidence(context, { ...evidenceOf(task), kind: 'observation', summary, data });
    });
  execution.begin();
  try {
    return {
      output: await invoke({ ...task, signal, keep }, execution),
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
async function holdLease(lease: Lease, execution: Execution, done: AbortSignal): Promise<void> {
  let renewAt = performance.now() + lease.ms / 3;
  while (!done.aborted) {
    const due = performance.now() >= renewAt;
    if (due) renewAt = performance.now() + lease.ms / 3;
    const watch = await execution[due ? 'write' : 'read'](async (context) =>
      (await lease.hold(context, due)) ? context.tx.watch(lease.topic) : undefined,
    ).catch((error: unknown) =>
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
}: Task): Omit<Parameters<typeof recordEvidence>[1], 'kind' | 'summary' | 'data'> {
  return { stepKey: key, runId: owner.runId, workflowRunId: owner.workflowRunId, goalId: scope.goalId };
}

/** An output that is too large must not keep a step that has run from being recorded as run. */
export function storableOutput(output: unknown): unknown {
  const bytes = wireBytes(output);
  return bytes > MAX_EVIDENCE_BYTES ? { omitted: 'The output was too large to keep.', bytes } : output;
}

export async function recordOutcome(
  context: Context,
  task: Task,
  { output, error, interrupted }: Outcome,
): Promise<void> {
  const what = `${task.capability.key}${task.dryRun ? ' (dry run)' : ''}`;
  const summary = error
    ? `${what} ${interrupted ? 'was interrupted' : 'failed'}: ${shortMessage(error)}`
    : `${what} succeeded`;
  const kind = task.dryRun ? 'dry-run' : 'output';
  await recordEvidence(context, { ...evidenceOf(task), kind, summary, data: storableOutput(output) });
}

export function shortMessage({ message }: { readonly message: string }): string {
  return message.slice(0, 1000).toWellFormed();
}
