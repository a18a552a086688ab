/** The middleware of a server that has no queue of its own. */
import type { Call, Middleware } from './dispatcher.ts';
import { cancelled } from './errors.ts';
import type { ParamsOf, ResultOf } from './method.ts';
import type { Detached } from './session.ts';
import { type Awaitable, isThenable } from './until-cancelled.ts';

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

const nextMicrotask = Promise.resolve();

/** Gives one connection's calls their turns, one at a time. */
export class CallQueue {
  /** The handlers that are still running, though their calls have been answered with `cancelled`. */
  readonly leftovers = new Set<unknown>();
  #waiting: (() => void)[] = [];
  #first = 0;
  #isBusy = false;
  #isPaused = false;

  setPaused(paused: boolean): void {
    this.#isPaused = paused;
    if (!this.#isBusy) this.#startNext();
  }

  /** `start` has the turn until it calls `release`. */
  add(start: () => void): void {
    this.#waiting.push(start);
    if (!this.#isBusy) this.#startNext();
  }

  /** The next call starts a moment later, once the reply of this one has had its chance to pause the queue. */
  release(): void {
    void nextMicrotask.then(this.#startNext);
  }

  readonly #startNext = (): void => {
    const start = this.#isPaused ? undefined : this.#waiting[this.#first];
    this.#isBusy = start !== undefined;
    if (start === undefined) return;
    // Dropped in bulk, since `shift` on a long array moves all the rest each time.
    if (++this.#first === this.#waiting.length || this.#first === 1024) {
      this.#waiting = this.#waiting.slice(this.#first);
      this.#first = 0;
    }
    start();
  };
}

/** Lets later calls pass this one, which can be cancelled from then on. Once its turn is over, it does nothing. */
export type GiveUpTurn = () => Detached | undefined;

/** A read or a write keeps its turn until it ends or gives it up. An `execute` gives it up at the start. */
export function inOrder<State extends CallQueue>(
  contextOf: (call: Call<State>, giveUpTurn: GiveUpTurn) => unknown,
): Middleware<Call<State>> {
  return (call, next) =>
    new Promise((resolve, reject) => {
      const { state: queue, exchange } = call;
      let hasTurn = true;
      let detached: Detached | undefined;
      let result: unknown;
      function endTurn(): void {
        if (hasTurn) queue.release();
        hasTurn = false;
      }
      function giveUpTurn(): Detached | undefined {
        if (!hasTurn) return detached;
        detached = exchange.detach();
        endTurn();
        if (detached.cancelled.aborted) throw cancelled();
        detached.cancelled.addEventListener(
          'abort',
          () => (queue.leftovers.add(result), reject(cancelled())),
        );
        return detached;
      }
      function end(): void {
        if (detached) queue.leftovers.delete(result);
        endTurn();
      }
      const succeed = (value: unknown): void => (resolve(value), end());
      function fail(error: unknown): void {
        if (detached?.cancelled.aborted) exchange.reportLate?.(error);
        reject(error);
        end();
      }
      queue.add(() => {
        try {
          exchange.checkWanted?.();
          if (call.definition.effect === 'execute') giveUpTurn();
          result = next({ ...call, context: contextOf(call, giveUpTurn) });
          if (isThenable(result)) result.then(succeed, fail);
          else succeed(result);
        } catch (error) {
          fail(error);
        }
      });
    });
}
