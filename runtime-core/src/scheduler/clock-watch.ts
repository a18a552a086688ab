import { DEFAULT_LEASE_MS } from '#protocol';
import { attempts, Deadline, schedules, workflowSteps } from '#store';
import type { Context, Execution } from '../context.ts';
import { nextTick } from '../domains/trigger.ts';
import { Flow } from '../domains/workflow/flow.ts';
import { writeInSlices } from '../slices.ts';
import { later } from '../utc.ts';

/** A smaller step back is waited out, so that correcting a clock by some seconds repeats no tick. */
const TOLERANCE_MS = 60 * 60 * 1000;

/** Brings back the ticks, leases, pauses and timers that were worked out while the clock was far ahead. */
export class ClockWatch {
  readonly #now: () => string;
  readonly #transactions: Pick<Execution, 'writeIfNeeded'>;
  /** Unset at the start, since the clock may have come back while no host ran. */
  #latest: string | undefined;

  constructor(now: () => string, transactions: Pick<Execution, 'writeIfNeeded'>) {
    this.#now = now;
    this.#transactions = transactions;
  }

  async check(): Promise<void> {
    const now = this.#now();
    if (this.#latest === undefined || this.#latest > later(now, TOLERANCE_MS)) {
      for (const correct of [correctSchedules(), correctStep, correctAttempt])
        await this.#transactions.writeIfNeeded((context) => writeInSlices(context, correct));
      this.#latest = now;
    } else if (now > this.#latest) this.#latest = now;
  }
}

/** Corrects the next record, or returns true when none is left. */
type Correction = (context: Context) => Promise<true | undefined>;

function correctSchedules(): Correction {
  let afterSeq = 0;
  return async (context) => {
    const [next] = await schedules.pick(context, {}, ['id', 'cron', 'timeZone', 'nextRunAt'], {
      afterSeq,
      limit: 1,
    });
    if (next === undefined) return true;
    const limit = await nextTick(next, later(context.now, TOLERANCE_MS));
    if (limit !== null && (next.nextRunAt === null || next.nextRunAt > limit))
      await schedules.update(context, await schedules.read(context, next.id), {
        nextRunAt: await nextTick(next, context.now),
      });
    afterSeq = next.seq;
    return undefined;
  };
}

const correctStep: Correction = async (context) => {
  const time = later(context.now, TOLERANCE_MS);
  const [first] = await workflowSteps.changedAfter(context.tx, { time, limit: 1 });
  if (first === undefined) return true;
  await Flow.change(context, first.workflowRunId, async (flow) => {
    for (const step of await flow.allSteps())
      if (step.since !== null && step.since > time)
        await flow.signal(step, {
          cause: 'clock-went-back',
          byMs: Date.parse(step.since) - Date.parse(context.now),
        });
  });
  return undefined;
};

const correctAttempt: Correction = async (context) => {
  const leaseExpiresAt = later(context.now, DEFAULT_LEASE_MS);
  const ahead = new Deadline(later(leaseExpiresAt, TOLERANCE_MS), false);
  const attempt = await attempts.newest(context, { status: 'running', leaseExpiresAt: ahead });
  if (attempt === undefined) return true;
  await attempts.update(context, attempt, { leaseExpiresAt });
  return undefined;
};
