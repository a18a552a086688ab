import { isDeepStrictEqual } from 'node:util';
import { cancelApprovals, type Context, workTopic } from '#engine';
import type { JsonObject, Run, RunEvent, RunWithSteps } from '#protocol';
import { planSteps, runEvents, runs } from '#store';

export const openStatuses = ['queued', 'running', 'waiting'] as const;

export function isOpen({ status }: Pick<Run, 'status'>): boolean {
  return (openStatuses as readonly string[]).includes(status);
}

/** The kinds that only the runtime appends to a run's log, by their tier. */
export const runtimeKinds = {
  'run-status': 'critical',
  'step-started': 'progress',
  'step-dry-run': 'progress',
  'step-succeeded': 'progress',
  'step-failed': 'critical',
  'step-interrupted': 'critical',
} as const;

export async function appendRunEvent(
  context: Context,
  { id: runId, goalId }: Run,
  event: Pick<RunEvent, 'tier' | 'kind' | 'payload'>,
): Promise<RunEvent> {
  const entry = { runId, seq: 0, ...event, goalId, createdAt: context.now };
  await runEvents.append(context, runId, [entry]);
  return entry;
}

export async function logRun(
  context: Context,
  run: Run,
  kind: keyof typeof runtimeKinds,
  payload: JsonObject,
): Promise<void> {
  await appendRunEvent(context, run, { tier: runtimeKinds[kind], kind, payload });
}

/** Writes nothing when nothing changes, so that a waiting execution can look as often as it likes. */
export async function moveRun(
  context: Context,
  run: Run,
  status: Run['status'],
  why: Partial<Pick<Run, 'waitingFor' | 'error'>> = {},
): Promise<Run> {
  const { waitingFor = [], error = null } = why;
  if (run.status === status && isDeepStrictEqual(run.waitingFor, waitingFor)) return run;
  const { now } = context;
  const ended = !isOpen({ status });
  if (ended) await cancelApprovals(context, { runId: run.id });
  await logRun(context, run, 'run-status', { status, previousStatus: run.status, ...why });
  context.tx.announce(workTopic(run.goalId));
  return runs.update(context, run, {
    status,
    waitingFor,
    error,
    endedAt: ended ? now : null,
    updatedAt: now,
  });
}

export async function withSteps(context: Context, run: Run): Promise<RunWithSteps> {
  const steps = await planSteps.all(context, { planId: run.planId });
  return { ...run, steps: steps.map(({ key, status, capability, id }) => ({ key, status, capability, id })) };
}

export async function cancelRunsOfGoal(context: Context, goalId: string): Promise<boolean> {
  const open = await runs.pick(context, { goalId, status: openStatuses }, ['id'], { limit: 200 });
  for (const { id } of open) {
    await moveRun(context, await runs.salvage(context, id), 'cancelled');
    if (!context.hasTime()) break;
  }
  return open.length === 0;
}
