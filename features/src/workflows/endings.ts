/** What follows a run's end. A function may have thousands of open steps and children, so those are ended a slice at a time. */
import { cannotBeLoaded, type Context, finishInSlices, Flow, isFinal, isOver } from '#engine';
import { endedRuns, type RunState, type Sliced, workflowSteps } from '#store';
import { tellParent } from './children.ts';
import { giveUpKey } from './concurrency-keys.ts';

const STEPS_PER_BATCH = 20;

function hasSweepLeft({ kind, unfinished, undo }: RunState): boolean {
  return kind === 'function' && (unfinished > 0 || undo === 'pending');
}

export async function onRunEnded(context: Context, run: RunState): Promise<void> {
  await tellParent(context, run);
  if (isOver(run)) await giveUpKey(context, run);
  if (!hasSweepLeft(run)) return;
  await endedRuns.add(context.tx, run);
  context.tx.afterCommit(context.services.finishLeftovers);
}

/** For a call that has ended a run. It answers once that has reached every step and descendant. */
export async function afterSweep<Result>(
  context: Context,
  run: RunState,
  present: () => Promise<Result>,
): Promise<Sliced<Result>> {
  if (!hasSweepLeft(run)) return present();
  context.startSlice();
  const isDone = await sweepEndedRuns(context);
  return isDone ? present() : finishInSlices(context, await present(), sweepEndedRuns);
}

/** Works for as long as the slice lasts, and returns whether nothing is left. Any process can carry on. */
export async function sweepEndedRuns(context: Context): Promise<boolean> {
  do {
    const [next] = await endedRuns.any(context.tx, {});
    if (next === undefined) return true;
    await sweepBatch(context, next.id).catch((error: unknown) =>
      cannotBeLoaded(error) ? endedRuns.delete(context.tx, next) : Promise.reject(error),
    );
  } while (context.hasTime());
  return false;
}

async function sweepBatch(context: Context, id: string): Promise<void> {
  const steps = await Flow.change(context, id, async (flow) => {
    const open = await workflowSteps.someOpen(context.tx, { runId: id, limit: STEPS_PER_BATCH });
    for (const step of open) await flow.signal(step, { cause: 'run-ended' });
    if (open.length === STEPS_PER_BATCH) return open;
    await endedRuns.delete(context.tx, { id });
    if (flow.run.undo === 'pending') await flow.signal(await flow.root(), { cause: 'rerun' });
    return open;
  });
  for (const { spec } of steps) if (spec?.childId) await Flow.change(context, spec.childId, cancelRun);
}

export async function cancelRun(flow: Flow): Promise<void> {
  if (!isFinal(flow.run))
    await flow.become({ ...flow.run, status: 'cancelled', error: null, endedAt: flow.context.now });
}
