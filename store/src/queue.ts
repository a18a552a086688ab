import type { Awaitable, JsonObject } from '#protocol';
import type { Transaction } from './transaction.ts';

export type Work<Result> = (tx: Transaction) => Awaitable<Result>;

/** The call that a write will make, for reading ahead. */
export interface Expected {
  readonly name: string;
  readonly params: JsonObject;
}

export interface Job {
  readonly write: boolean;
  readonly call: Expected | undefined;
  readonly work: Work<unknown>;
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: unknown) => void;
  /** When it first found the lock taken. */
  lockedOutAt: number | undefined;
  failed: boolean;
  /** Its result or error, held back until the transaction's fate is known. */
  outcome: unknown;
}

/** One connection's calls on their way to the database. They run in the order in which they came. */
export class Queue {
  readonly jobs: Job[] = [];
  #paused = false;
  readonly #wake: (queue: Queue) => void;

  constructor(wake: (queue: Queue) => void) {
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
  read<Result>(work: Work<Result>): Promise<Result> {
    return this.#add(false, work);
  }

  /** Resolves once the write is on disk. If `work` throws, nothing of it is kept. */
  write<Result>(work: Work<Result>, call?: Expected): Promise<Result> {
    return this.#add(true, work, call);
  }

  #add<Result>(write: boolean, work: Work<Result>, call?: Expected): Promise<Result> {
    return new Promise<unknown>((resolve, reject) => {
      this.jobs.push({
        write,
        call,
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
