import type { Queue } from './queue.ts';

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
