import { HolonError, invalidState } from '#protocol';
import type { Hit, Wanted } from './domains/recall.ts';
import { type Connection, type Driver, type OpenOptions, retryDelayMs } from './driver.ts';
import { databaseBusy, databaseNotReady, lockTimedOut } from './failures.ts';
import { migrations } from './migrations/index.ts';
import { driverFor } from './open-driver.ts';
import { Continued, type Expected, type Job, Queue, type QueueOptions } from './queue.ts';
import type { Transaction } from './transaction.ts';

/**
 * How long one group may run. It bounds how long other processes wait for the lock, how long the
 * event loop goes without turning, and how many bytes of results pile up before any is sent.
 */
const SLICE_MS = 10;
/** Writes have a sync to share, and on a server several round trips as well. */
const WRITE_SLICE_MS = 25;
const REMOTE_SLICE_MS = 50;
/** About as many calls as such a slice has time for. */
const MAX_READ_AHEAD = 256;

/** Long enough to outlast a backup or a migration, short enough that a caller is not left guessing. */
const LOCK_WAIT_MS = 10_000;

export interface Health {
  /** Writes are waiting for the lock, or arriving faster than they commit. */
  readonly backpressure: boolean;
  /** Why the latest write failed, until one succeeds. */
  readonly failure: string | undefined;
  /** How long the writes that are waiting now have been kept out by another process. */
  readonly lockedOutMs: number;
}

/**
 * Runs the jobs of all queues in groups. The reads that are waiting together share a snapshot. The
 * writes share one transaction and one sync, and each is all or nothing. No job settles before its group is safe.
 */
export class Store {
  /** Absolute, `:memory:`, or a URL without its password. */
  readonly path: string;
  readonly clock: (() => Date) | undefined;
  /** Given the calls of a group of writes before any of them runs, where that saves round trips. */
  readAhead: ((calls: readonly Expected[], tx: Transaction) => Promise<void>) | undefined;
  readonly #driver: Driver;
  readonly #options: OpenOptions;
  /** The queues that have jobs, the longest unserved first. */
  readonly #queues = new Set<Queue>();
  #connection: Connection | undefined;
  #running = false;
  #workedMs = 0;
  #lockRetry: NodeJS.Timeout | undefined;
  #backpressure = false;
  #failure: string | undefined;
  #lockedOutAt: number | undefined;
  #continuing = 0;
  #ranAlone = false;
  #draining = false;
  #closed: Promise<void> | undefined;
  #drained: (() => void) | undefined;

  private constructor(driver: Driver, options: OpenOptions) {
    this.path = driver.path;
    this.clock = driver.clock;
    this.#driver = driver;
    this.#options = options;
  }

  /** With `create` off, a database that is missing now is opened by the first job that finds it. */
  static async open(path: string, options: Partial<OpenOptions> = {}): Promise<Store> {
    const { create = true, lockWaitMs = LOCK_WAIT_MS } = options;
    const settled = { create, lockWaitMs, migrations: options.migrations ?? migrations };
    const store = new Store(await driverFor(path, settled), settled);
    await store.#connect();
    return store;
  }

  get health(): Health {
    const since = this.#backpressure ? this.#lockedOutAt : undefined;
    const lockedOutMs = since === undefined ? 0 : performance.now() - since;
    return { backpressure: this.#backpressure, failure: this.#failure, lockedOutMs };
  }

  /** Whether any job is being finished in further transactions. */
  get isContinuing(): boolean {
    return this.#continuing > 0;
  }

  /** What is wrong with the place where the database is kept, as far as that shows without a write. */
  get placeFault(): string | undefined {
    return this.#driver.placeFault?.();
  }

  queue(options: QueueOptions = {}): Queue {
    return new Queue(
      (queue) => {
        this.#queues.add(queue);
        this.#wake();
      },
      !this.#driver.remote,
      options,
    );
  }

  /** Ranking the matches is one statement of unbounded length, so it runs on a connection of its own. */
  search(wanted: Wanted): Promise<Hit[]> {
    return this.#driver.search(wanted).catch((error: unknown) => Promise.reject(this.#typed(error, false)));
  }

  /** From now on paused queues run too, so that a stalled reader cannot hold up a shutdown. */
  drain(): void {
    this.#draining = true;
    this.#wake();
  }

  /** Finishes the jobs that are queued, and refuses later ones. */
  close(): Promise<void> {
    return (this.#closed ??= new Promise<void>((drained) => {
      this.#drained = drained;
      this.drain();
    }));
  }

  async #connect(): Promise<Connection | undefined> {
    if (this.#closed && !this.#drained) throw runtimeClosed();
    void this.#connection?.close();
    this.#connection = undefined;
    return (this.#connection = await this.#driver.connect());
  }

  #wake(): void {
    if (this.#running) return;
    this.#running = true;
    // Deferred by a microtask, so that everything one chunk of input holds lands in the same group.
    void Promise.resolve().then(() => this.#run());
  }

  async #run(): Promise<void> {
    for (;;) {
      if (this.#hasReady(false)) {
        // Queries are synchronous underneath, so awaiting them never lets the event loop turn.
        if (this.#workedMs >= SLICE_MS) await this.#yield();
        await this.#runGroup(false);
      }
      if (this.#lockRetry === undefined && this.#hasReady(true)) {
        // Not a timer: it only lets writes that have already arrived on other sockets join.
        await this.#yield();
        await this.#runGroup(true);
      } else if (!this.#hasReady(false)) {
        break;
      }
    }
    this.#running = false;
    if (this.#drained && this.#queues.size === 0 && this.#continuing === 0) {
      clearTimeout(this.#lockRetry);
      void Promise.all([this.#driver.close?.(), this.#connection?.close()]).then(this.#drained);
      this.#connection = this.#drained = this.#lockRetry = undefined;
    }
  }

  #yield(): Promise<void> {
    this.#workedMs = 0;
    return new Promise((turned) => setImmediate(turned));
  }

  #isReady(queue: Queue, write: boolean): boolean {
    return queue.jobs[0]?.write === write && !queue.continuing && (!queue.paused || this.#draining);
  }

  #hasReady(write: boolean): boolean {
    for (const queue of this.#queues) if (this.#isReady(queue, write)) return true;
    return false;
  }

  async #runGroup(write: boolean): Promise<void> {
    let connection = this.#connection;
    // Counted first: a read that arrives later must not be answered from a snapshot older than itself.
    let ready = write ? undefined : this.#readyJobs(false);
    const remoteWrite = write && this.#driver.remote;
    try {
      if (connection === undefined || connection.lost) connection = await this.#connect();
      if (connection === undefined) throw databaseNotReady();
      // Awaited only where it has to be, since on SQLite a turn of the queue is a measurable part of a read.
      const beginning = connection.begin(write);
      if (beginning) await beginning;
      ready ??= this.#readyJobs(true);
      if (write) this.#lockedOutAt = undefined;
      if (remoteWrite) await this.readAhead?.(callsOf(ready), connection);
    } catch (error) {
      await connection?.rollBack();
      if (this.#driver.isTransient(error)) return this.#awaitLock(write);
      this.#refuseReady(write, () => this.#typed(error, write));
      if (write) this.#backpressure = false;
      return;
    }

    const ran: Job[] = [];
    const sliceMs = remoteWrite ? REMOTE_SLICE_MS : write ? WRITE_SLICE_MS : SLICE_MS;
    const started = performance.now();
    let settled = false;
    try {
      await this.#runJobs(connection, write, ready, ran, started + sliceMs);
      if (write) await connection.commit();
      if (write && connection.wrote) this.#failure = undefined;
      for (const job of ran) {
        if (job.outcome instanceof Continued) job.resolve(this.#continue(job.queue, job.outcome));
        else (job.failed ? job.reject : job.resolve)(job.outcome);
      }
      settled = true;
      // A snapshot cannot fail to commit, so its replies go first and it is released while the peer reads them.
      if (!write) await Promise.resolve().then(() => connection.commit());
    } catch (error) {
      await connection.rollBack();
      // Reads and refusals too: they may have rested on rows that are now gone.
      const failure = this.#typed(error, write);
      for (const job of settled ? [] : ran) {
        job.queue.continuing = false;
        job.reject(job.write ? failure : forRead(failure));
      }
    }
    this.#workedMs += performance.now() - started;
    if (write) this.#backpressure = this.#hasReady(true);
  }

  async #continue(queue: Queue, { rest }: Continued): Promise<unknown> {
    this.#continuing++;
    try {
      return await rest(this.queue({ alone: true }));
    } finally {
      this.#continuing--;
      queue.continuing = false;
      this.#wake();
    }
  }

  #readyJobs(write: boolean): [Queue, number][] {
    const ready: [Queue, number][] = [];
    for (const queue of this.#queues) if (this.#isReady(queue, write)) ready.push([queue, queue.jobs.length]);
    return ready;
  }

  async #runJobs(
    connection: Connection,
    write: boolean,
    ready: [Queue, number][],
    ran: Job[],
    deadline: number,
  ): Promise<void> {
    // Groups of ordinary jobs take turns with those that run alone, however many of them there are.
    const givesWay = this.#ranAlone && ready.some(([queue]) => !queue.options.alone);
    this.#ranAlone = false;
    for (const [queue, waiting] of ready) {
      if (queue.options.alone && (ran.length > 0 || givesWay)) continue;
      this.#ranAlone = queue.options.alone === true;
      let taken = 0;
      try {
        for (const job of queue.jobs) {
          if (taken === waiting || (job.write && !write)) break;
          if (ran.length > 0 && performance.now() > deadline) return;
          taken++;
          ran.push(job);
          try {
            job.outcome = await (job.write
              ? connection.atomically(() => job.work(connection))
              : job.work(connection));
          } catch (error) {
            job.failed = true;
            job.outcome = error;
          }
          if (connection.fault) throw connection.fault;
          if ((queue.continuing = job.outcome instanceof Continued)) break;
        }
      } finally {
        this.#take(queue, taken);
      }
      if (queue.options.alone) return;
    }
  }

  #take(queue: Queue, count: number): Job[] {
    const taken = queue.jobs.splice(0, count);
    if (count > 0) this.#queues.delete(queue);
    if (queue.jobs.length > 0) this.#queues.add(queue);
    return taken;
  }

  /** Fails the leading jobs of each ready queue, for as long as `reason` gives one. */
  #refuseReady(write: boolean, reason: (job: Job) => unknown): void {
    for (const queue of Array.from(this.#queues)) {
      if (!this.#isReady(queue, write)) continue;
      const reasons: unknown[] = [];
      for (const job of queue.jobs) {
        const error = job.write === write ? reason(job) : undefined;
        if (error === undefined) break;
        reasons.push(error);
      }
      this.#take(queue, reasons.length).forEach((job, index) => job.reject(reasons[index]));
    }
  }

  async #awaitLock(write: boolean): Promise<void> {
    const now = performance.now();
    if (write) this.#lockedOutAt = (this.#backpressure && this.#lockedOutAt) || now;
    for (const queue of this.#queues) {
      if (this.#isReady(queue, write)) for (const job of queue.jobs) job.lockedOutAt ??= now;
    }
    this.#refuseReady(write, ({ queue, lockedOutAt = now }) => {
      const { lockWaitMs = this.#options.lockWaitMs } = queue.options;
      return now - lockedOutAt >= lockWaitMs ? lockTimedOut(lockWaitMs) : undefined;
    });
    if (!write) return new Promise((later) => setTimeout(later, retryDelayMs()));

    // Writes wait on a timer of their own, so that the reads of other queues go on meanwhile.
    this.#backpressure = this.#hasReady(true);
    this.#lockRetry = setTimeout(() => {
      this.#lockRetry = undefined;
      this.#wake();
    }, retryDelayMs());
  }

  #typed(error: unknown, write: boolean): unknown {
    const failure = this.#driver.failure(error);
    if (failure && write) this.#failure = failure.message;
    return failure ?? error;
  }
}

/** Whatever became of the writes beside it, a read has no outcome to be unsure of. */
function forRead(failure: unknown): unknown {
  const unsure = failure instanceof HolonError && failure.kind === 'connection_lost';
  return unsure ? databaseBusy(failure.message) : failure;
}

function callsOf(ready: readonly [Queue, number][]): Expected[] {
  const jobs = ready.flatMap(([queue]) => queue.jobs.slice(0, MAX_READ_AHEAD));
  return jobs.slice(0, MAX_READ_AHEAD).flatMap(({ call }) => call ?? []);
}

export function runtimeClosed(): HolonError {
  return invalidState('The runtime is closed.', 'Open it again with Runtime.open.', {
    state: 'closed',
    allowed: ['open'],
  });
}
