import type { Awaitable } from '#protocol';
import type { Footprint } from './footprint.ts';
import type { Transaction } from './transaction.ts';

/**
 * What a job returns when it has more to do than fits in one transaction. That transaction commits, and then
 * `rest` runs on a queue of its own. Until it ends, the job's queue waits and all other queues go on.
 */
export class Continued<Result = unknown> {
  /** The result as far as the first transaction settles it. A receipt stores this one. */
  readonly soFar: Result | undefined;
  readonly rest: (queue: Queue) => Promise<Result>;

  constructor(soFar: Result | undefined, rest: (queue: Queue) => Promise<Result>) {
    this.soFar = soFar;
    this.rest = rest;
  }
}

export type Sliced<Result> = Result | Continued<Result>;

export type Work<Result> = (tx: Transaction) => Awaitable<Sliced<Result>>;

/** What the store may assume of a job's work. SQLite runs every job once and under one lock, and needs none of it. */
export interface Traits {
  /** It does nothing outside its transaction, so it can run again if that is lost. */
  readonly repeatable?: boolean;
  /** For a write that is repeatable, and safe under the locks of its rows alone. */
  readonly touches?: () => Footprint;
}

export interface Job {
  readonly queue: Queue;
  readonly write: boolean;
  readonly traits: Traits | undefined;
  readonly work: Work<unknown>;
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: unknown) => void;
  /** When it first found the lock taken. */
  lockedOutAt: number | undefined;
  failed: boolean;
  /** Its result or error, kept until the transaction's fate is known. */
  outcome: unknown;
}

export interface QueueOptions {
  /** In place of the store's own limit. */
  readonly lockWaitMs?: number;
  /** Its jobs share a transaction with no others, which then neither wait for them nor fail with them. */
  readonly alone?: boolean;
}

/** Thrown by a statement that would write in a transaction that only reads. */
export const NEEDS_WRITE_LOCK = new Error('The transaction only reads.');

/** One connection's calls on their way to the database. They run in the order in which they came. */
export class Queue {
  readonly jobs: Job[] = [];
  readonly options: QueueOptions;
  /** One of its jobs has returned `Continued`, and has not ended yet. */
  continuing = false;
  /** Its first jobs are in a group that has not ended, or wait to be tried again. */
  engaged = false;
  #paused = false;
  readonly #wake: (queue: Queue) => void;
  readonly #remote: boolean;

  constructor(wake: (queue: Queue) => void, remote: boolean, options: QueueOptions) {
    this.#remote = remote;
    this.options = options;
    this.#wake = wake;
  }

  get paused(): boolean {
    return this.#paused;
  }

  setPaused(paused: boolean): void {
    this.#paused = paused;
    if (!paused && this.jobs.length > 0) this.#wake(this);
  }

  /** Runs on a snapshot that holds every write queued before it. */
  read<Result>(work: Work<Result>, traits?: Traits): Promise<Result> {
    return this.#add(false, work, traits);
  }

  /** Resolves once the write is on disk. If `work` throws, nothing of it is kept. */
  write<Result>(work: Work<Result>, traits?: Traits): Promise<Result> {
    return this.#add(true, work, traits);
  }

  /**
   * For a waiter that has been woken, and most often finds nothing to do. Where a write would keep all others
   * out, `work` is tried on a snapshot first, and takes the write lock only if it turns out to write.
   */
  writeIfNeeded<Result>(work: Work<Result>, traits?: Traits): Promise<Result> {
    if (this.#remote && traits?.touches) return this.write(work, traits);
    return this.read(work, traits).catch((error: unknown) =>
      error === NEEDS_WRITE_LOCK ? this.write(work, traits) : Promise.reject(error),
    );
  }

  #add<Result>(write: boolean, work: Work<Result>, traits?: Traits): Promise<Result> {
    return new Promise<unknown>((resolve, reject) => {
      this.jobs.push({
        queue: this,
        write,
        traits,
        work,
        resolve,
        reject,
        lockedOutAt: undefined,
        failed: false,
        outcome: undefined,
      });
      if (this.jobs.length === 1) this.#wake(this);
    }) as Promise<Result>;
  }
}
