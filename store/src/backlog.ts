import { HolonError } from '#protocol';
import { databaseBusy, lockTimedOut, runtimeClosed } from './failures.ts';
import { Continued, type Job, Queue, type QueueOptions } from './queue.ts';

export interface Health {
  /** Writes are waiting for the lock, or arriving faster than they commit. */
  readonly backpressure: boolean;
  /** Why the latest write failed, until one succeeds. */
  readonly failure: string | undefined;
  /** How long the writes that are waiting now have been kept out by another process. */
  readonly lockedOutMs: number;
}

/** The jobs that wait for the database. A driver takes them in groups, and reports here what became of them. */
export class Backlog {
  /** The queues that have jobs, the longest unserved first. */
  readonly queues = new Set<Queue>();
  /** Called when a job may have become ready. */
  onWork = (): void => {};
  /** Called by the driver whenever it has no group running. */
  onIdle = (): void => {};
  /** Paused queues run too. */
  draining = false;
  closed = false;
  backpressure = false;
  failure: string | undefined;
  readonly #remote: boolean;
  readonly #lockWaitMs: number;
  #lockedOutAt: number | undefined;
  #continuing = 0;

  constructor(remote: boolean, lockWaitMs: number) {
    this.#remote = remote;
    this.#lockWaitMs = lockWaitMs;
  }

  get health(): Health {
    const since = this.backpressure ? this.#lockedOutAt : undefined;
    const lockedOutMs = since === undefined ? 0 : performance.now() - since;
    return { backpressure: this.backpressure, failure: this.failure, lockedOutMs };
  }

  get isContinuing(): boolean {
    return this.#continuing > 0;
  }

  queue(options: QueueOptions = {}): Queue {
    return new Queue((queue) => this.#enter(queue), this.#remote, options);
  }

  #enter(queue: Queue): void {
    if (this.closed) return queue.jobs.splice(0).forEach((job) => job.reject(runtimeClosed()));
    this.queues.add(queue);
    this.onWork();
  }

  isReady(queue: Queue, write: boolean): boolean {
    return (
      queue.jobs[0]?.write === write &&
      !queue.continuing &&
      !queue.engaged &&
      (!queue.paused || this.draining)
    );
  }

  hasReady(write: boolean): boolean {
    for (const queue of this.queues) if (this.isReady(queue, write)) return true;
    return false;
  }

  ready(write: boolean): Queue[] {
    const ready: Queue[] = [];
    for (const queue of this.queues) if (this.isReady(queue, write)) ready.push(queue);
    return ready;
  }

  /** Removes jobs from a queue, which then has its next turn after all the others. */
  take(queue: Queue, count: number, from = 0): Job[] {
    const taken = queue.jobs.splice(from, count);
    if (count > 0) this.queues.delete(queue);
    if (queue.jobs.length > 0) this.queues.add(queue);
    return taken;
  }

  /** For a job whose transaction is safe. */
  settle(job: Job): void {
    if (job.outcome instanceof Continued) job.resolve(this.#continue(job.queue, job.outcome));
    else (job.failed ? job.reject : job.resolve)(job.outcome);
  }

  /** For a job whose transaction was lost. That goes for reads and refusals too: they may have rested on rows that are now gone. */
  fail(job: Job, failure: unknown): void {
    job.queue.continuing = false;
    // Whatever became of the writes beside it, a read has no outcome to be unsure of.
    const isSure = !job.write && failure instanceof HolonError && failure.kind === 'connection_lost';
    job.reject(isSure ? databaseBusy(failure.message) : failure);
  }

  /** Fails the leading reads or writes of each queue, for as long as `reason` gives one. */
  refuse(queues: readonly Queue[], write: boolean, reason: (job: Job) => unknown): void {
    for (const queue of queues) {
      const reasons: unknown[] = [];
      for (const job of queue.jobs) {
        const error = job.write === write ? reason(job) : undefined;
        if (error === undefined) break;
        reasons.push(error);
      }
      this.take(queue, reasons.length).forEach((job, index) => job.reject(reasons[index]));
    }
  }

  /** For queues whose transaction could not begin. It refuses the jobs that have waited too long. */
  lockOut(queues: readonly Queue[], write: boolean, cause?: string): void {
    if (write) this.#lockedOutAt = (this.backpressure && this.#lockedOutAt) || performance.now();
    for (const queue of queues) this.startWaiting(queue);
    this.refuse(queues, write, (job) => this.overdue(job, cause));
    if (write) this.backpressure = queues.some(({ jobs }) => jobs[0]?.write) || this.hasReady(true);
  }

  /** A write's transaction has begun. */
  letIn(): void {
    this.#lockedOutAt = undefined;
  }

  startWaiting({ jobs }: Queue): void {
    const now = performance.now();
    for (const job of jobs) job.lockedOutAt ??= now;
  }

  /** The error for a job that has been kept out for as long as it may wait. */
  overdue({ queue, lockedOutAt = Number.POSITIVE_INFINITY }: Job, cause?: string): HolonError | undefined {
    const { lockWaitMs = this.#lockWaitMs } = queue.options;
    return performance.now() - lockedOutAt >= lockWaitMs ? lockTimedOut(lockWaitMs, cause) : undefined;
  }

  async #continue(queue: Queue, { rest }: Continued): Promise<unknown> {
    this.#continuing++;
    try {
      return await rest(this.queue({ alone: true }));
    } finally {
      this.#continuing--;
      queue.continuing = false;
      this.onWork();
    }
  }
}
