/** Runs a plan on the engine, one step at a time, and keeps the run's own log and status. */
import {
  type Context,
  type Executable,
  executeRun,
  type FeatureHandlers,
  Flow,
  type Outcome,
  requireState,
  shortMessage,
  type Task,
  workTopic,
} from '#engine';
import { DEFAULT_LEASE_MS, type Run, type RunMethods, type RunWithSteps } from '#protocol';
import { runs, type StepState } from '#store';
import { flowIdOf } from './engine-run.ts';
import { nextStep, whyRunning } from './next-step.ts';
import { isOpen, logRun, moveRun, openStatuses, withSteps } from './run-record.ts';

export function executing(safe: boolean): FeatureHandlers<RunMethods>['run/execute'] {
  return {
    repeat: readRun,
    handle: ({ id, waitMs = 0 }, execution) => executeRun(executable(id, safe, waitMs), execution),
  };
}

function executable(id: string, safe: boolean, waitMs: number): Executable<RunWithSteps> {
  const failures = new Map<string, string>();
  return {
    maxParallel: 1,
    leaseMs: DEFAULT_LEASE_MS,
    waitMs,
    async start(context, round) {
      const stored = await runs.read(context, id);
      if (round.isFirst && stored.status !== 'succeeded')
        requireState(runs.noun, stored, openStatuses, 'Create a new run.');
      const flow = await Flow.loadToChange(context, flowIdOf(stored.planId));
      const { run, task } = isOpen(stored)
        ? await nextStep(flow, stored, { ...round, safe, failures })
        : { run: stored };
      return { flow, tasks: task ? [task] : [], hasEnded: !isOpen(run), topic: workTopic(run.goalId) };
    },
    isWanted: async ({ context }) => (await runs.readField(context, id, 'status')) !== 'cancelled',
    async afterAttempt(flow, task, outcome, step) {
      if (task.tentative && outcome.error) failures.set(task.key, shortMessage(outcome.error));
      await logAttempt(flow, await runs.read(flow.context, id), task, outcome, step);
    },
    read: async (context) => withSteps(context, await runs.read(context, id)),
  };
}

async function logAttempt(
  flow: Flow,
  run: Run,
  task: Task,
  { error, interrupted }: Outcome,
  step: StepState | undefined,
): Promise<void> {
  const { context } = flow;
  const stepKey = task.key;
  if (task.claimToken === null)
    return logRun(context, run, 'step-dry-run', { stepKey, ok: error === undefined });
  if (step === undefined) return;
  if (error === undefined) return logRun(context, run, 'step-succeeded', { stepKey });
  if (interrupted) {
    // A run that has ended asks for no decision.
    if (!isOpen(run) && step.status === 'needs-decision')
      await flow.signal(step, { cause: 'reported', status: 'failed' });
    return logRun(context, run, 'step-interrupted', { stepKey });
  }
  if (task.tentative) return;
  const reason = { kind: error.kind, message: `Step ${stepKey}: ${shortMessage(error)}` };
  await logRun(context, run, 'step-failed', { stepKey, error: reason });
  if (isOpen(run)) await moveRun(context, run, 'failed', { error: reason });
}

/** A run whose process has died is still stored as running. A read shows what is so, without writing. */
export async function readRun({ id }: { id: string }, context: Context): Promise<RunWithSteps> {
  const run = await withSteps(context, await runs.read(context, id));
  if (run.status !== 'running') return run;
  const flow = await Flow.load(context, flowIdOf(run.planId));
  const waitingFor = [];
  for (const step of run.steps) if (step.status === 'running') waitingFor.push(await whyRunning(flow, step));
  const cutOff =
    waitingFor.length > 0 && waitingFor.every(({ kind }) => kind === 'needs-decision' || kind === 'stopped');
  return cutOff ? { ...run, status: 'waiting', waitingFor } : run;
}
