/** What follows from deleting a goal or changing its status, which can be more than one transaction holds. */
import { changedGoals, purgeGoal, runs, statusOfGoal, unfinishedGoal, workflowRuns } from '#store';
import type { Context } from '../context.ts';
import { moveRun, openStatuses } from './run/record.ts';
import { cannotBeLoaded, Flow } from './workflow/flow.ts';

const RUNS_PER_READ = 200;

/** Works for as long as the slice lasts, and returns whether nothing is left to do for this goal. */
export async function finishGoalChange(context: Context, goalId: string): Promise<boolean> {
  if (await purgeGoal(context.tx, goalId, () => context.hasTime())) return updateRuns(context, goalId);
  context.endSlice();
  return false;
}

export async function finishAnyGoalChange(context: Context): Promise<true | undefined> {
  const [next] = await unfinishedGoal(context.tx, {});
  if (next === undefined) return true;
  await finishGoalChange(context, next.goalId);
  return undefined;
}

/** No step waits for this: a run looks at its goal whenever it is loaded. This stores what the runs would show. */
async function updateRuns(context: Context, goalId: string): Promise<boolean> {
  const { tx } = context;
  const [change] = await changedGoals.find(tx, { goalId });
  if (change === undefined) return true;
  let { afterSeq } = change;
  const next = await workflowRuns.pick(context, { goalId }, ['id', 'endedAt'], {
    afterSeq,
    limit: RUNS_PER_READ,
  });
  for (const { id, endedAt, seq } of next) {
    if (endedAt === null) await Flow.change(context, id, async () => {}).catch(skipDamaged);
    afterSeq = seq;
    if (!context.hasTime()) break;
  }
  if (next.length > 0) await changedGoals.set(tx, { goalId, afterSeq });
  const done =
    next.length === 0 &&
    ((await statusOfGoal(context, goalId)) !== 'cancelled' || (await cancelPlanRuns(context, goalId)));
  if (done) await changedGoals.delete(tx, { goalId });
  return done;
}

async function cancelPlanRuns(context: Context, goalId: string): Promise<boolean> {
  const open = await runs.pick(context, { goalId, status: openStatuses }, ['id'], { limit: RUNS_PER_READ });
  for (const { id } of open) {
    await moveRun(context, await runs.salvage(context, id), 'cancelled');
    if (!context.hasTime()) break;
  }
  return open.length === 0;
}

function skipDamaged(error: unknown): void {
  if (!cannotBeLoaded(error)) throw error;
}
