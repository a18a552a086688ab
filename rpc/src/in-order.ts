/** The middleware of a server that has no queue of its own. */
import type { Call } from './dispatcher.ts';
import type { ParamsOf, ResultOf } from './method.ts';
import { type Awaitable, untilCancelled } from './until-cancelled.ts';

export interface HandlerContext {
  /** Aborts when the caller cancels an `execute` method. Other methods run to their end. */
  readonly signal: AbortSignal;
}

/** One function for each method of a table. A missing one does not compile. */
export type Handlers<Table, Context = HandlerContext> = {
  readonly [Name in keyof Table]: (
    params: ParamsOf<Table[Name]>,
    context: Context,
  ) => Awaitable<ResultOf<Table[Name]>>;
};

/** Runs one connection's calls one at a time. */
export class CallQueue {
  readonly uncancellable: HandlerContext = { signal: new AbortController().signal };
  #previous: Promise<unknown> = Promise.resolve();
  #resumed: Promise<void> | undefined;
  #resume: (() => void) | undefined;

  setPaused(paused: boolean): void {
    if (paused) {
      this.#resumed ??= new Promise((resolve) => (this.#resume = resolve));
    } else {
      this.#resume?.();
      this.#resumed = undefined;
    }
  }

  add<Result>(work: () => Awaitable<Result>): Promise<Result> {
    const result = this.#previous.then(() => this.#resumed).then(work);
    this.#previous = result.catch(() => {});
    return result;
  }
}

export async function inOrder<Own extends Call<CallQueue>>(
  call: Own,
  next: (call: Own) => unknown,
): Promise<unknown> {
  const { state: queue, exchange } = call;
  if (call.definition.effect !== 'execute')
    return queue.add(() => {
      exchange.checkWanted?.();
      return next({ ...call, context: queue.uncancellable });
    });
  // Wrapped in an object, so that the next call starts when this one has started, and not when it has finished.
  const { running } = await queue.add(() => {
    const { cancelled: signal } = exchange.detach();
    return { running: untilCancelled(signal, () => next({ ...call, context: { signal } })) };
  });
  return running;
}
