/** When a schedule is next due, and what happens then. */
import {
  CLOCK_TOLERANCE_MS,
  type Context,
  type Job,
  JOB_BATCH,
  later,
  type Scheduler,
  writeInSlices,
} from '#engine';
import { invalidParam, type Schedule } from '#protocol';
import { goals, nextSchedules, schedules } from '#store';
import { createRun } from './create-run.ts';

export async function nextTick(
  { cron, timeZone }: Pick<Schedule, 'cron' | 'timeZone'>,
  after: string,
): Promise<string | null> {
  try {
    new Intl.DateTimeFormat('en', { timeZone }).format(0);
  } catch {
    throw invalidParam('/timeZone', 'is not a time zone', 'Give an IANA name, such as Europe/Lisbon.');
  }
  const { Cron } = await import('croner');
  try {
    // The library would take it for one date.
    if (cron.includes(':')) throw new Error('it has a colon');
    return new Cron(cron, { timezone: timeZone }).nextRun(new Date(after))?.toISOString() ?? null;
  } catch (error) {
    const why = (error as Error).message.replace(/^\w+: /, '').slice(0, 200);
    throw invalidParam(
      '/cron',
      `is not a cron pattern (${why})`,
      'Give minute, hour, day, month and weekday, like "0 3 * * *".',
    );
  }
}

/** The run and the next tick commit together, so each tick starts one run however many hosts there are. */
async function tick(context: Context, id: string): Promise<void> {
  const schedule = await schedules.find(context, { id });
  if (!schedule?.nextRunAt || schedule.nextRunAt > context.now) return;
  const { definitionId, input, goalId, root, policy, nextRunAt: scheduledAt } = schedule;
  const params = {
    ...(schedule.function === null
      ? { definitionId }
      : { function: schedule.function, version: schedule.version ?? undefined }),
    input,
    goalId: goalId ?? undefined,
    trust: 'trusted-system',
    metadata: { scheduleId: id, scheduledAt },
  } as const;
  const wanted = goalId === null || (await goals.readField(context, goalId, 'status')) === 'active';
  const lastWorkflowRunId = wanted
    ? (await createRun(params, context, { root, policy })).run.id
    : schedule.lastWorkflowRunId;
  await schedules.update(context, schedule, {
    nextRunAt: await nextTick(schedule, context.now),
    lastWorkflowRunId,
  });
}

export function dueSchedules({ read, write, writeIfNeeded }: Scheduler): Job {
  return async (clockWentBack) => {
    if (clockWentBack) {
      const correctNext = correctSchedules();
      await writeIfNeeded((context) => writeInSlices(context, correctNext));
    }
    const [next, now] = await read(
      async ({ tx, now }) => [await nextSchedules(tx, { limit: JOB_BATCH }), now] as const,
    );
    const due = next.filter(({ nextRunAt }) => (nextRunAt as string) <= now);
    await Promise.all(due.map(({ id }) => write((context) => tick(context, id))));
    return next[0]?.nextRunAt;
  };
}

/** The function corrects the next schedule, or returns true when none is left. */
function correctSchedules(): (context: Context) => Promise<true | undefined> {
  let afterSeq = 0;
  return async (context) => {
    const [next] = await schedules.pick(context, {}, ['id', 'cron', 'timeZone', 'nextRunAt'], {
      afterSeq,
      limit: 1,
    });
    if (next === undefined) return true;
    const limit = await nextTick(next, later(context.now, CLOCK_TOLERANCE_MS));
    if (limit !== null && (next.nextRunAt === null || next.nextRunAt > limit))
      await schedules.update(context, await schedules.read(context, next.id), {
        nextRunAt: await nextTick(next, context.now),
      });
    afterSeq = next.seq;
    return undefined;
  };
}
