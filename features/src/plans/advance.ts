/** The transactions of an execution: the one that picks a step, and the one that records how it went. */
import {
  blocked,
  cancelApprovals,
  clearance,
  type Context,
  deniedByPolicy,
  findCapability,
  lowestTrust,
  type Outcome,
  recordOutcome,
  type RegisteredCapability,
  requireState,
  scopeOf,
  shortMessage,
  verdictOn,
} from '#engine';
import { type Hold, type PlanStep, quote, type Reason, type Run } from '#protocol';
import { attempts, planSteps, runs } from '#store';
import { type PlanTask, startAttempt } from './attempt.ts';
import { reasonsAgainst } from './eligibility.ts';
import { readPlan, setStepStatus } from './plan.ts';
import { isOpen, logRun, moveRun, openStatuses } from './run-record.ts';

/** After this many attempts that never reported back, even an idempotent step may be what kills its process. */
const MAX_ATTEMPTS = 6;

export interface Progress {
  /** Causes no side effect. */
  readonly safe: boolean;
  /** The steps that this call has tried without effect, by id, each with why it failed if it did. */
  readonly tried: Map<string, string | undefined>;
  first: boolean;
  /** No new step may start. */
  stopping: boolean;
}

export type Next = { readonly task: PlanTask; readonly tentative: boolean } | { readonly run: Run };

function hold(
  kind: string,
  message: string,
  stepKey: string | null = null,
  approvalId: string | null = null,
): Hold {
  return { kind, message, stepKey, approvalId };
}

export async function advance(context: Context, id: string, progress: Progress): Promise<Next> {
  let run = await runs.read(context, id);
  if (progress.first && run.status !== 'succeeded')
    requireState(runs.noun, run, openStatuses, 'Create a new run.');
  if (!isOpen(run)) return { run };
  const plan = await readPlan(context, run.planId);
  const steps: PlanStep[] = [];
  for (const step of plan.steps) steps.push(await reclaimed(context, run, step));

  const reasons = await reasonsAgainst(context, run, { ...plan, steps });
  if (reasons.length > 0 && progress.first)
    throw blocked(reasons, 'Clear these reasons and execute it again, or cancel it and run a revision.');
  const failure = steps.find(({ status }) => status === 'failed');
  if (failure)
    return fail(context, run, { kind: 'step-failed', message: `The step ${quote(failure.key)} has failed.` });
  const done = new Set(
    steps.filter(({ status }) => status === 'succeeded' || status === 'skipped').map(({ key }) => key),
  );
  if (done.size === steps.length) return { run: await moveRun(context, run, 'succeeded') };
  if (progress.stopping)
    reasons.push({ kind: 'stopped', message: 'The execution was stopped. Execute the run again.' });

  const scope = { ...(await scopeOf(context, run.goalId)), goalId: run.goalId };
  const trust = lowestTrust([run.trust, scope.trust]);
  if (trust !== run.trust) run = await runs.update(context, run, { trust });

  const owner = { runId: run.id, workflowRunId: null, trust, policy: run.policy };
  const holds = reasons.map(({ kind, message }) => hold(kind, message));
  for (const planStep of steps) {
    const { key, status, dependsOn, input } = planStep;
    if (status === 'running') holds.push(await runningHold(context, planStep));
    if (status !== 'pending' || reasons.length > 0 || !dependsOn.every((other) => done.has(other))) continue;
    if (planStep.capability === null) {
      holds.push(hold('manual-step', `Report it with plan-step/set-status ${planStep.id}.`, key));
      continue;
    }
    const capability = (await findCapability(context, planStep.capability)) as RegisteredCapability;
    const step: PlanTask = {
      id: planStep.id,
      key,
      capability,
      input,
      inputTemplate: input,
      scope,
      owner,
      dryRun: false,
    };
    const fault = progress.tried.get(step.id);
    if (fault !== undefined) {
      holds.push(hold('rehearsal-failed', fault, key));
      continue;
    }
    if (progress.safe && capability.effect !== 'read-only') {
      const unsafe = safeHold(context, step, progress);
      if (unsafe === undefined) return { task: { ...step, dryRun: true }, tentative: true };
      holds.push(unsafe);
      continue;
    }
    // An approval is good for one attempt.
    const admission = await clearance(context, step, await attempts.count(context, { stepId: step.id }));
    if (admission && 'awaits' in admission) {
      holds.push(
        hold(
          'approval',
          `Decide it with execution-approval/decide ${admission.awaits}.`,
          key,
          admission.awaits,
        ),
      );
    } else if (admission) {
      if (!progress.safe) return fail(context, run, admission.refused);
      holds.push({ ...admission.refused, stepKey: key, approvalId: null });
    } else {
      await setStepStatus(context, planStep, 'running');
      await logRun(context, await moveRun(context, run, 'running'), 'step-started', {
        stepKey: key,
        capability: capability.key,
      });
      // A read that has overtaken a write may fail only because that has not happened.
      return {
        task: { ...step, attempt: await startAttempt(context, step) },
        tentative: progress.safe && holds.length > 0,
      };
    }
  }

  // Only a full look knows which approvals are still wanted.
  if (!progress.safe && reasons.length === 0)
    await cancelApprovals(
      context,
      { runId: run.id },
      holds.map(({ approvalId }) => approvalId),
    );
  const elsewhere = run.status === 'running' && holds.some(({ kind }) => kind === 'step-running');
  return { run: await moveRun(context, run, elsewhere ? 'running' : 'waiting', { waitingFor: holds }) };
}

async function fail(context: Context, run: Run, error: Reason): Promise<Next> {
  return { run: await moveRun(context, run, 'failed', { error }) };
}

/** Nothing means that the step is to be dry-run now. */
function safeHold(context: Context, step: PlanTask, { tried }: Progress): Hold | undefined {
  const { key, capability } = step;
  if (verdictOn(context, step) === 'deny') return { ...deniedByPolicy(step), stepKey: key, approvalId: null };
  if (capability.dryRun && !tried.has(step.id)) return undefined;
  const rehearsal = capability.dryRun ? 'Its dry run is in the evidence' : 'It has no dry run';
  return hold(
    'side-effect',
    `${capability.key} is ${capability.effect}. ${rehearsal}; run/execute does it for real.`,
    key,
  );
}

/** A step whose process has died goes back to pending by itself only if repeating it does no harm. */
async function reclaimed(context: Context, run: Run, step: PlanStep): Promise<PlanStep> {
  const tried = step.status === 'running' ? await attempts.all(context, { stepId: step.id }) : [];
  const attempt = tried.at(-1);
  if (attempt?.status !== 'running' || attempt.leaseExpiresAt > context.now || !attempt.idempotent)
    return step;
  if (tried.length >= MAX_ATTEMPTS) {
    await attempts.update(context, attempt, { idempotent: false });
    return step;
  }
  await attempts.update(context, attempt, { status: 'abandoned' });
  await logRun(context, run, 'step-interrupted', { stepKey: step.key });
  return setStepStatus(context, step, 'pending');
}

export async function runningHold(
  context: Context,
  { id, key }: Pick<PlanStep, 'id' | 'key'>,
): Promise<Hold> {
  const [attempt] = await attempts.all(context, { stepId: id, status: 'running' });
  if (attempt === undefined) return hold('manual-step', `Report it with plan-step/set-status ${id}.`, key);
  if (attempt.leaseExpiresAt > context.now)
    return hold('step-running', 'Another execution has it, or had it until a moment ago.', key);
  if (attempt.idempotent) return hold('stopped', 'It was cut off. Execute the run again.', key);
  const how = `Check, then use resume-decision/decide ${attempt.id}, or plan-step/set-status ${id} if it succeeded.`;
  return hold('needs-decision', `It was cut off, and may have taken effect. ${how}`, key);
}

export async function conclude(
  context: Context,
  task: PlanTask,
  outcome: Outcome,
  tentative: boolean,
): Promise<void> {
  const { error, interrupted } = outcome;
  const run = await runs.read(context, task.owner.runId);
  const stepKey = task.key;
  await recordOutcome(context, task, outcome);
  if (task.attempt === undefined)
    return logRun(context, run, 'step-dry-run', { stepKey, ok: error === undefined });

  const attempt = await attempts.read(context, task.attempt.id);
  // Somebody has decided the step since its lease lapsed, and that decision stands.
  if (attempt.status !== 'running') return;
  const step = await planSteps.read(context, task.id);
  if (error && interrupted) {
    await logRun(context, run, 'step-interrupted', { stepKey });
    // Like a crash: with its lease given up, it waits for a person unless it can simply run again.
    const undecided = isOpen(run) && !attempt.idempotent;
    await attempts.update(
      context,
      attempt,
      undecided ? { leaseExpiresAt: context.now } : { status: 'abandoned' },
    );
    if (!undecided) await setStepStatus(context, step, attempt.idempotent ? 'pending' : 'failed');
    return;
  }

  if (error && tentative) {
    await attempts.update(context, attempt, { status: 'failed' });
    await setStepStatus(context, step, 'pending');
    return;
  }

  const status = error ? 'failed' : 'succeeded';
  const reason = error && { kind: error.kind, message: `Step ${stepKey}: ${shortMessage(error)}` };
  await attempts.update(context, attempt, { status });
  await setStepStatus(context, step, status);
  await logRun(context, run, `step-${status}`, { stepKey, ...(reason && { error: reason }) });
  if (reason && isOpen(run)) await fail(context, run, reason);
}
