import { type AnyStepKind, type Footprint, type StepState, workflowSteps } from '#store';
import { changesBefore } from '../handlers/changes-before.ts';
import type { Context } from '../handlers/context.ts';
import { writeInSlices } from '../handlers/slices.ts';
import { Flow } from '../steps/flow.ts';
import { finishStep } from '../steps/progress.ts';
import { later } from '../utc.ts';
import { CLOCK_TOLERANCE_MS, type Job, JOB_BATCH, type Scheduler } from './scheduler.ts';

const TIMED: readonly AnyStepKind[] = [
  'wait-timer',
  'wait-for-event',
  'external',
  'capability',
  'code',
  'function',
];

/** A round waits this long for its steps. One whose run is locked takes longer, and goes on behind the next rounds. */
const MAX_WAIT_MS = 100;

/** Stores the lapses, retries and time-outs that have come, and finishes the timers. */
export function dueSteps({ read, write, writeIfNeeded }: Scheduler): Job {
  const waking = new Map<string, Promise<unknown>>();
  const failures: unknown[] = [];
  function startWaking(step: StepState): void {
    const key = `${step.position} ${step.workflowRunId}`;
    if (waking.has(key)) return;
    const woken = write((context) => wake(context, step), footprintOf(step));
    waking.set(
      key,
      woken.catch((error: unknown) => failures.push(error)).finally(() => waking.delete(key)),
    );
  }

  return async (clockWentBack) => {
    if (clockWentBack) await writeIfNeeded((context) => writeInSlices(context, correctNextRun));
    const [due, times]: [StepState[], string[]] = [[], []];
    await read(async ({ tx, now }) => {
      for (const kind of TIMED) {
        const [next] = await workflowSteps.nextDueOfKind(tx, { kind });
        if (!next?.dueAt) continue;
        times.push(next.dueAt);
        if (next.dueAt <= now)
          due.push(...(await workflowSteps.overdue(tx, { kind, now, limit: JOB_BATCH })));
      }
    });
    due.forEach(startWaking);
    if (waking.size > 0)
      await changesBefore(
        Promise.all(waking.values()).then(() => {}),
        performance.now() + MAX_WAIT_MS,
        [],
      );
    if (failures.length > 0) throw failures.splice(0)[0];
    return times.sort()[0];
  };
}

function footprintOf({ workflowRunId, key }: StepState): Footprint {
  return { runId: workflowRunId, stepKeys: [key] };
}

/** Loading a run for a change is all that a lapse, a retry or a time-out needs. An event wait is never finished here. */
function wake(context: Context, { workflowRunId, position }: StepState): Promise<void> {
  return Flow.change(context, workflowRunId, async (flow) => {
    const step = await flow.stepAt(position);
    if (step.kind === 'wait-timer' && step.dueAt !== null && step.dueAt <= context.now)
      await finishStep(flow, step, null);
  });
}

/** Returns true when no run is left with a time from the future. */
async function correctNextRun(context: Context): Promise<true | undefined> {
  const time = later(context.now, CLOCK_TOLERANCE_MS);
  const [first] = await workflowSteps.changedAfter(context.tx, { time, limit: 1 });
  if (first === undefined) return true;
  await Flow.change(context, first.workflowRunId, async (flow) => {
    for (const step of flow.isFunction ? [await flow.stepAt(first.position)] : await flow.allSteps())
      if (step.since !== null && step.since > time)
        await flow.signal(step, {
          cause: 'clock-went-back',
          byMs: Date.parse(step.since) - Date.parse(context.now),
        });
  });
  return undefined;
}
