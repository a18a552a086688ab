import { setTimeout as sleep } from 'node:timers/promises';
import { HolonError, type WorkflowRunWithSteps, type WorkflowStep } from '#protocol';
import type { Holon } from '#workflows';

const POLL_MS = 25;

/** Does for one run what a host would: runs its capability steps and wakes its timers, until it ends or needs a person. */
export async function driveGraph(
  holon: Holon,
  id: string,
  leaseMs: number | undefined,
  signal: AbortSignal,
): Promise<void> {
  let executing: Promise<unknown> | undefined;
  let failure: Error | undefined;
  while (!signal.aborted && failure === undefined) {
    const wasExecuting = executing !== undefined;
    const run = await holon.call('workflow-run/read', { id });
    if (run.endedAt !== null) break;
    const timers = run.steps.filter(
      ({ kind, waitsFor }) => kind === 'wait-timer' && waitsFor?.startsWith('A wake'),
    );
    for (const { key: stepKey } of timers)
      await holon.call('workflow-run/wake-wait-timer', { id, stepKey }).catch(unlessOvertaken);
    if (run.steps.some(canExecute))
      executing ??= holon
        .call('workflow-run/execute-ready', { id, leaseMs }, { signal })
        .catch(unlessOvertaken)
        .catch((error: Error) => (failure = error))
        .finally(() => (executing = undefined));
    else if (!wasExecuting && timers.length === 0 && isHeldUp(run)) break;
    await sleep(POLL_MS);
  }
  await executing;
  if (failure) throw failure;
}

function canExecute({ kind, status, waitsFor }: WorkflowStep): boolean {
  return kind === 'capability' && status === 'ready' && waitsFor === 'An execution.';
}

/** A capability that is missing or blocked here needs a person just as a gate does. */
export function isHeldUp({ needsPerson, waitsFor, steps }: WorkflowRunWithSteps): boolean {
  return (
    needsPerson ||
    (waitsFor === null &&
      steps.some((step) => step.kind === 'capability' && step.status === 'ready' && !canExecute(step)))
  );
}

/** A host or another command may have got there first. */
function unlessOvertaken(error: unknown): void {
  if (!(error instanceof HolonError && ['invalid_state', 'cancelled'].includes(error.kind))) throw error;
}
