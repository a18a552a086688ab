/** What every executed step goes through, whoever owns it: policy, approval, attempt, lease and evidence. */
import { HolonError, type Policy, quote, type Reason, type Trust, toHolonError, wireBytes } from '#protocol';
import { type Attempt, approvals, attempts } from '#store';
import type { Listed } from '../capabilities/capability.ts';
import { isRepeatable } from '../capabilities/catalog.ts';
import type { Context, Execution } from '../context.ts';
import { sha256 } from '../sha256.ts';
import { changesBefore } from '../wait.ts';
import { openApproval, settleApproval, workTopic } from './approvals.ts';
import { recordEvidence } from './evidence.ts';
import { invoke, type Setting } from './invoke.ts';
import { judge } from './policy.ts';

/** Renewed at a third of this, so it lapses only when its process has died or hung. */
const LEASE_MS = 30_000;
/** Leaves room in an evidence record for its other fields. */
const MAX_EVIDENCE_BYTES = 2 * 1024 * 1024 - 8192;

export interface Step {
  readonly id: string;
  readonly key: string;
  readonly capability: Listed;
  readonly input: unknown;
  readonly setting: Setting & { readonly goalId: string };
  readonly owner: { readonly id: string; readonly trust: Trust; readonly policy: Policy | null };
}

/** A step that may go ahead. A dry run has no attempt, because it does not count. */
export interface Task extends Step {
  readonly attempt: Attempt | undefined;
}

export type Admission = { readonly task: Task } | { readonly refused: Reason } | { readonly awaits: string };

export function verdictOn(context: Context, { capability, owner }: Step): ReturnType<typeof judge> {
  const intent = { name: capability.key, effect: capability.effect, trust: owner.trust };
  return judge(intent, context.services.configuration.policy, owner.policy);
}

export function deniedByPolicy({ capability }: Step): Reason {
  return { kind: 'denied-by-policy', message: `The policy denies ${quote(capability.key)}.` };
}

/** Decides whether a step may start and, if so, stores its attempt in the same transaction. */
export async function admit(context: Context, step: Step): Promise<Admission> {
  const { capability, input, setting, owner } = step;
  const verdict = verdictOn(context, step);
  if (verdict === 'deny') return { refused: deniedByPolicy(step) };

  // An approval is good for one attempt, with this very input, program and folder.
  const number = await attempts.count(context, { stepId: step.id });
  const covered = [
    owner.id,
    step.id,
    number,
    capability.key,
    capability.argv,
    capability.effect,
    input,
    setting.root,
  ];
  const id = `step-${sha256(JSON.stringify(covered)).slice(0, 24)}`;
  let approval = await approvals.find(context, { id, runId: owner.id });
  if (approval === undefined && verdict === 'ask') {
    const shown = { tool: capability.key, effect: capability.effect, input, trust: owner.trust };
    approval = await openApproval(context, {
      id,
      ...shown,
      goalId: setting.goalId,
      runId: owner.id,
      stepKey: step.key,
    });
  }
  // A person's no stands, even in a process that would not have asked.
  if (approval?.status === 'rejected') {
    return {
      refused: { kind: 'approval-rejected', message: `The step ${quote(step.key)} was not approved.` },
    };
  }
  if (approval?.status === 'pending' && verdict === 'ask') return { awaits: id };
  if (approval?.status === 'cancelled' && verdict === 'ask') {
    await settleApproval(context, approval, { status: 'pending', decidedBy: null, note: null });
    return { awaits: id };
  }

  const attempt = await attempts.insert(context, {
    id: context.stamp({}).id,
    goalId: setting.goalId,
    stepId: step.id,
    status: 'running',
    capability: capability.key,
    idempotent: isRepeatable(capability),
    leaseExpiresAt: leaseEnd(context),
    createdAt: context.now,
  });
  return { task: { ...step, attempt } };
}

function leaseEnd({ now }: Context): string {
  return new Date(Date.parse(now) + LEASE_MS).toISOString();
}

export interface Outcome {
  readonly output: unknown;
  readonly error: HolonError | undefined;
  /** It was stopped from outside, so nobody knows how much of its effect happened. */
  readonly interrupted: boolean;
}

/** Runs a task outside any transaction. It is stopped when the call is cancelled or `isWanted` turns false. */
export async function perform(
  task: Task,
  execution: Execution,
  isWanted: (context: Context) => Promise<boolean>,
): Promise<Outcome> {
  const [unwanted, done] = [new AbortController(), new AbortController()];
  const signal = AbortSignal.any([execution.signal, unwanted.signal]);
  const watching = holdLease(task, execution, isWanted, done.signal).finally(
    () => done.signal.aborted || unwanted.abort(),
  );
  const keep = (summary: string, data: unknown): Promise<void> =>
    execution.write(async (context) => {
      await recordEvidence(context, { ...evidenceOf(task), kind: 'observation', summary, data });
    });
  try {
    const output = await invoke(
      { ...task, signal, keep, dryRun: !task.attempt, mayUseSecrets: true },
      execution,
    );
    return { output, error: undefined, interrupted: false };
  } catch (thrown) {
    const error = toHolonError(thrown);
    return { output: error.details?.output ?? null, error, interrupted: signal.aborted };
  } finally {
    done.abort();
    await watching;
  }
}

/** Returns when the task is done, or is no longer wanted. */
async function holdLease(
  task: Task,
  execution: Execution,
  isWanted: (context: Context) => Promise<boolean>,
  done: AbortSignal,
): Promise<void> {
  let renewAt = performance.now() + LEASE_MS / 3;
  while (!done.aborted) {
    const due = performance.now() >= renewAt;
    if (due) renewAt = performance.now() + LEASE_MS / 3;
    const watch = await execution[due ? 'write' : 'read'](async (context) => {
      const attempt = task.attempt && (await attempts.read(context, task.attempt.id));
      if ((attempt && attempt.status !== 'running') || !(await isWanted(context))) return undefined;
      if (attempt && due) await attempts.update(context, attempt, { leaseExpiresAt: leaseEnd(context) });
      return context.tx.watch(workTopic(task.setting.goalId));
    }).catch((error: unknown) =>
      // A store that is busy or full is no reason to kill a step halfway. A goal that is gone is.
      error instanceof HolonError && error.kind === 'not_found'
        ? undefined
        : { changed: new Promise<void>(() => {}), stop() {} },
    );
    if (watch === undefined) return;
    await changesBefore(watch.changed, renewAt, [done]).finally(() => watch.stop());
  }
}

function evidenceOf({ key, owner, setting }: Task): { stepKey: string; runId: string; goalId: string } {
  return { stepKey: key, runId: owner.id, goalId: setting.goalId };
}

export async function recordOutcome(
  context: Context,
  task: Task,
  { output, error, interrupted }: Outcome,
): Promise<void> {
  const what = `${task.capability.key}${task.attempt ? '' : ' (dry run)'}`;
  const summary = error
    ? `${what} ${interrupted ? 'was interrupted' : 'failed'}: ${briefly(error)}`
    : `${what} succeeded`;
  // An output that is too large must not keep a step that has run from being recorded as run.
  const bytes = wireBytes(output);
  const data = bytes > MAX_EVIDENCE_BYTES ? { omitted: 'The output was too large to keep.', bytes } : output;
  await recordEvidence(context, {
    ...evidenceOf(task),
    kind: task.attempt ? 'output' : 'dry-run',
    summary,
    data,
  });
}

export function briefly({ message }: HolonError): string {
  return message.slice(0, 1000).toWellFormed();
}
