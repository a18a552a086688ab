import type { Backlog } from '../backlog.ts';
import { type Groups, retryDelayMs } from '../driver.ts';
import { databaseNotReady } from '../failures.ts';
import { Continued, type Job, type Queue } from '../queue.ts';
import type { SqliteConnection } from './connection.ts';
import { isLocked, storageFailure } from './failures.ts';

/**
 * How long one group may run. It bounds how long other processes wait for the lock, how long the
 * event loop goes without turning, and how many bytes of results pile up before any is sent.
 */
const SLICE_MS = 10;
/** Writes have a sync to share. */
const WRITE_SLICE_MS = 25;

/** One group at a time on one connection, and each group of writes under the file's one lock. */
export class SqliteGroups implements Groups {
  connection: SqliteConnection | undefined;
  readonly #path: string;
  readonly #backlog: Backlog;
  readonly #open: () => Promise<SqliteConnection | undefined>;
  #running = false;
  #workedMs = 0;
  #lockRetry: NodeJS.Timeout | undefined;
  #ranAlone = false;

  /** `open` gives nothing while there is no database and none may be created. */
  constructor(path: string, backlog: Backlog, open: () => Promise<SqliteConnection | undefined>) {
    this.#path = path;
    this.#backlog = backlog;
    this.#open = open;
  }

  async connect(): Promise<SqliteConnection | undefined> {
    return (this.connection = await this.#open());
  }

  wake(): void {
    if (this.#running) return;
    this.#running = true;
    // Deferred by a microtask, so that everything one chunk of input holds lands in the same group.
    void Promise.resolve().then(() => this.#run());
  }

  close(): void {
    clearTimeout(this.#lockRetry);
    this.connection?.close();
    this.connection = this.#lockRetry = undefined;
  }

  async #run(): Promise<void> {
    const backlog = this.#backlog;
    for (;;) {
      if (backlog.hasReady(false)) {
        // Queries are synchronous underneath, so awaiting them never lets the event loop turn.
        if (this.#workedMs >= SLICE_MS) await this.#yield();
        await this.#runGroup(false);
      }
      if (this.#lockRetry === undefined && backlog.hasReady(true)) {
        // Not a timer: it only lets writes that have already arrived on other sockets join.
        await this.#yield();
        await this.#runGroup(true);
      } else if (!backlog.hasReady(false)) {
        break;
      }
    }
    this.#running = false;
    backlog.onIdle();
  }

  #yield(): Promise<void> {
    this.#workedMs = 0;
    return new Promise((turned) => setImmediate(turned));
  }

  async #runGroup(write: boolean): Promise<void> {
    const backlog = this.#backlog;
    let { connection } = this;
    try {
      connection ??= await this.connect();
      if (connection === undefined) throw databaseNotReady();
      connection.begin(write);
      if (write) backlog.letIn();
    } catch (error) {
      connection?.rollBack();
      if (isLocked(error)) return this.#awaitLock(write);
      backlog.refuse(backlog.ready(write), write, () => this.#typed(error, write));
      if (write) backlog.backpressure = false;
      return;
    }

    const ran: Job[] = [];
    const started = performance.now();
    let settled = false;
    try {
      await this.#runJobs(connection, write, ran, started + (write ? WRITE_SLICE_MS : SLICE_MS));
      if (write) connection.commit();
      if (write && connection.wrote) backlog.failure = undefined;
      for (const job of ran) backlog.settle(job);
      settled = true;
      // A snapshot cannot fail to commit, so its replies go first and it is released while the peer reads them.
      if (!write) await Promise.resolve().then(() => connection.commit());
    } catch (error) {
      connection.rollBack();
      const failure = this.#typed(error, write);
      for (const job of settled ? [] : ran) backlog.fail(job, failure);
    }
    this.#workedMs += performance.now() - started;
    if (write) backlog.backpressure = backlog.hasReady(true);
  }

  async #runJobs(connection: SqliteConnection, write: boolean, ran: Job[], deadline: number): Promise<void> {
    // Counted first: a read that arrives later must not be answered from a snapshot older than itself.
    const ready = this.#backlog.ready(write).map((queue): [Queue, number] => [queue, queue.jobs.length]);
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
        this.#backlog.take(queue, taken);
      }
      if (queue.options.alone) return;
    }
  }

  async #awaitLock(write: boolean): Promise<void> {
    this.#backlog.lockOut(this.#backlog.ready(write), write);
    if (!write) return new Promise((later) => setTimeout(later, retryDelayMs()));
    // Writes wait on a timer of their own, so that the reads of other queues go on meanwhile.
    this.#lockRetry = setTimeout(() => {
      this.#lockRetry = undefined;
      this.wake();
    }, retryDelayMs());
  }

  #typed(error: unknown, write: boolean): unknown {
    const failure = storageFailure(error, this.#path);
    if (failure && write) this.#backlog.failure = failure.message;
    return failure ?? error;
  }
}
