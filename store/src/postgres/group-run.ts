/** One group's transaction. Its jobs stay in their queues until they are settled, so those that are not can run again in order. */
import { HolonError } from '#protocol';
import type { Backlog } from '../backlog.ts';
import type { ReadAhead } from '../driver.ts';
import { databaseNotReady } from '../failures.ts';
import { Continued, type Job, type Queue } from '../queue.ts';
import type { PostgresConnection } from './connection.ts';
import { isClash, isConnectionError, isLockTimeout, reasonOf, typedFailure } from './failures.ts';
import type { Group, Grouping } from './grouping.ts';
import type { Setback } from './locks.ts';
import type { Pool } from './pool.ts';

/** How long a group goes on starting jobs. It bounds how long its locks are held, and how long its first job waits for its last. */
const SLICE_MS = 50;
const SLICE_ROUND_TRIPS = 8;
/** Past 64 in one transaction, a server slows down for everybody. */
const MAX_SAVEPOINTS = 56;
const RECONNECT_PAUSE_MS = 100;
const MAX_LOCK_PAUSE_MS = 1000;
const PATIENT_SETBACKS = 3;

export interface Surroundings {
  readonly path: string;
  readonly backlog: Backlog;
  readonly grouping: Grouping;
  readonly pool: Pool;
  readAhead: ReadAhead;
}

const isRepeatable = ({ traits }: Job): boolean =>
  traits?.repeatable === true || traits?.touches !== undefined;

function waitedMs(job: Job | undefined): number {
  return job?.lockedOutAt === undefined ? 0 : performance.now() - job.lockedOutAt;
}

/** While it waits for the whole database, every other writer queues behind it. So the longer it has tried, the more room it leaves them. */
function lockPauseMs({ jobs: [first] }: Queue): number {
  return Math.random() * Math.min(waitedMs(first), MAX_LOCK_PAUSE_MS);
}

export class GroupRun {
  readonly #group: Group;
  readonly #around: Surroundings;
  readonly #write: boolean;
  /** The jobs that have an outcome. In each queue they are the first. */
  readonly #ran: Job[] = [];
  #running: Job | undefined;
  /** How long each queue rests afterwards. */
  readonly #pauses = new Map<Queue, number>();
  readonly #setBack: [Job, Setback][] = [];
  #stage: 'beginning' | 'reading-ahead' | 'running' = 'beginning';

  constructor(group: Group, surroundings: Surroundings) {
    this.#group = group;
    this.#around = surroundings;
    this.#write = group.mode !== 'read';
  }

  async run(): Promise<void> {
    const { pool, backlog } = this.#around;
    for (const queue of this.#group.parts.keys()) queue.engaged = true;
    let connection: PostgresConnection | undefined;
    let afterCommit: (() => void) | undefined;
    try {
      connection = await pool.take();
      if (connection === undefined) throw databaseNotReady();
      await this.#begin(connection);
      await this.#runJobs(connection);
      afterCommit = await connection.commit();
    } catch (error) {
      this.#recover(error);
    }
    // Outside the `try`, since nothing may lead to running a job again once it has committed.
    if (afterCommit) {
      afterCommit();
      if (connection?.wrote) backlog.failure = undefined;
      this.#settle();
      for (const [job, setback] of this.#setBack) this.#putOff(job, setback);
    }
    await connection?.rollBack();
    if (connection) pool.giveBack(connection);
    for (const queue of this.#group.parts.keys()) this.#release(queue);
    if (this.#write && this.#stage !== 'beginning') backlog.backpressure = backlog.hasReady(true);
  }

  async #begin(connection: PostgresConnection): Promise<void> {
    const { mode, jobs } = this.#group;
    const { backlog, readAhead } = this.#around;
    const [begun, fetched] = await Promise.allSettled([
      connection.begin(mode, jobs.every(isRepeatable), waitedMs(jobs[0])),
      mode === 'shared' &&
        readAhead(
          jobs.flatMap(({ traits }) => traits?.touches?.() ?? []),
          connection,
        ),
    ]);
    // Part of the reading may still be going on, and must not reach a later transaction.
    if (fetched.status === 'rejected' && !connection.pipeline.fault) connection.pipeline.lost = true;
    if (begun.status === 'rejected') throw begun.reason;
    if (this.#write) backlog.letIn();
    this.#stage = 'reading-ahead';
    if (fetched.status === 'rejected') throw fetched.reason;
    this.#stage = 'running';
  }

  async #runJobs(connection: PostgresConnection): Promise<void> {
    const deadline =
      performance.now() + Math.max(SLICE_MS, SLICE_ROUND_TRIPS * connection.session.roundTripMs);
    for (const jobs of this.#group.parts.values()) {
      for (const job of jobs) {
        if (this.#ran.length > 0 && (performance.now() > deadline || connection.savepoints >= MAX_SAVEPOINTS))
          return;
        this.#running = job;
        const setback = await this.#attempt(connection, job);
        if (connection.pipeline.fault) throw connection.pipeline.fault;
        this.#running = undefined;
        if (setback) this.#setBack.push([job, setback]);
        else this.#ran.push(job);
        if (setback || job.outcome instanceof Continued) break;
      }
    }
  }

  async #attempt(connection: PostgresConnection, job: Job): Promise<Setback | undefined> {
    const { mode, jobs } = this.#group;
    const { locks } = connection;
    if (locks)
      [locks.setback, locks.isImpatient] = [
        undefined,
        this.#around.grouping.setbacksOf(job) >= PATIENT_SETBACKS,
      ];
    async function work(): Promise<unknown> {
      const outcome = await job.work(connection);
      return locks?.setback ? locks.startOver() : outcome;
    }
    const isolates = mode === 'exclusive' && jobs.length > 1;
    try {
      job.outcome = await (mode === 'read'
        ? work()
        : isolates
          ? connection.isolated(work)
          : connection.atomically(work));
      job.failed = false;
    } catch (error) {
      if (isolates && isRepeatable(job) && isClash(error, false)) return 'contended';
      // Only what the server has said is its failure. An embedder's own error may have a code too.
      job.outcome = isolates && error instanceof Error && 'severity' in error ? this.#typed(error) : error;
      job.failed = true;
    }
    return locks?.setback;
  }

  #settle(): void {
    const { backlog } = this.#around;
    const counts = new Map<Queue, number>();
    for (const { queue } of this.#ran) counts.set(queue, (counts.get(queue) ?? 0) + 1);
    for (const [queue, count] of counts) {
      const taken = backlog.take(queue, count);
      queue.continuing = taken.at(-1)?.outcome instanceof Continued;
      if (queue.jobs[0]?.lockedOutAt !== undefined) for (const job of queue.jobs) job.lockedOutAt = undefined;
    }
    for (const job of this.#ran.splice(0)) backlog.settle(job);
  }

  #putOff(job: Job, setback: Setback): void {
    const { backlog, grouping } = this.#around;
    backlog.startWaiting(job.queue);
    const overdue = setback === 'contended' && backlog.overdue(job);
    if (overdue) this.#fail([job], overdue);
    else this.#pauses.set(job.queue, grouping.noteSetback(job, setback));
  }

  /** Nothing of the transaction has been applied, unless the error says that nobody knows. */
  #recover(error: unknown): void {
    const { mode, jobs, parts } = this.#group;
    const { backlog, grouping } = this.#around;
    // A snapshot's results stand, whatever happens to it afterwards.
    if (mode === 'read') this.#settle();
    const tried = this.#running ? [...this.#ran, this.#running] : this.#ran;
    const isAway = isConnectionError(error);
    if (isAway || (this.#stage === 'beginning' && isLockTimeout(error))) {
      const unrepeatable = tried.filter((job) => !isRepeatable(job));
      if (unrepeatable.length > 0) this.#fail(unrepeatable, this.#typed(error));
      backlog.lockOut(
        [...parts.keys()],
        this.#write,
        isAway ? `The last try failed with ${reasonOf(error)}.` : undefined,
      );
      for (const queue of parts.keys())
        this.#pauses.set(queue, isAway ? RECONNECT_PAUSE_MS : lockPauseMs(queue));
    } else if (this.#stage === 'beginning') {
      this.#fail(jobs, this.#typed(error));
      if (this.#write) backlog.backpressure = false;
    } else if (error instanceof HolonError && error.kind === 'connection_lost') {
      this.#fail(tried, this.#typed(error));
    } else if (mode === 'shared' && jobs.length > 1) {
      grouping.halve(this.#group);
    } else if (this.#stage === 'reading-ahead') {
      this.#putOff(jobs[0] as Job, 'needs-whole-database');
    } else {
      const suspects = tried.length > 0 ? tried : jobs;
      if (suspects.every(isRepeatable) && isClash(error, mode === 'shared'))
        this.#putOff(suspects[0] as Job, 'contended');
      else this.#fail(suspects, this.#typed(error));
    }
  }

  #fail(jobs: readonly Job[], failure: unknown): void {
    const { backlog } = this.#around;
    for (const job of jobs) {
      backlog.take(job.queue, 1, job.queue.jobs.indexOf(job));
      backlog.fail(job, failure);
    }
  }

  #release(queue: Queue): void {
    const pauseMs = this.#pauses.get(queue) ?? 0;
    // A timer takes a millisecond at least.
    if (pauseMs < 1) queue.engaged = false;
    else
      setTimeout(() => {
        queue.engaged = false;
        this.#around.backlog.onWork();
      }, pauseMs);
  }

  #typed(error: unknown): unknown {
    const { backlog, path } = this.#around;
    const failure = typedFailure(error, path);
    if (this.#write && failure !== error && !isLockTimeout(error))
      backlog.failure = (failure as HolonError).message;
    return failure;
  }
}
