/** One attempt of a step's own code. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { quote, type StepReport } from '#protocol';
import { failureOf } from './errors.ts';
import { storable } from './values.ts';

export interface StepContext {
  /** The same for every attempt of this step. Give it to a service that can tell a repeat by it. */
  readonly idempotencyKey: string;
  /** From 1. */
  readonly attempt: number;
  /** Aborts when its time is up, its run is cancelled, or another worker has the run. */
  readonly signal: AbortSignal;
}

export interface Code {
  readonly body: (context: StepContext) => unknown;
  readonly undo?: (result: never, context: StepContext) => unknown;
  readonly timeoutMs?: number;
}

export interface Attempt {
  /** It never rejects. */
  readonly ended: Promise<{ outcome: NonNullable<StepReport['outcome']>; bytes: number }>;
  abort(reason: unknown): void;
}

/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

const running = new AsyncLocalStorage<{ readonly owner: object; readonly key: string }>();

/** The key of the step of this owner from whose body the call comes, if it does. */
export function enclosingStep(owner: object): string | undefined {
  const step = running.getStore();
  return step?.owner === owner ? step.key : undefined;
}

export function attemptStep(
  owner: { idempotencyKeyOf(key: string): string },
  key: string,
  { body, timeoutMs }: Code,
  attempt: number,
): Attempt {
  const stop = new AbortController();
  const context = {
    idempotencyKey: owner.idempotencyKeyOf(key),
    attempt,
    // A signal is costly to make, and many steps never look at it.
    get signal(): AbortSignal {
      return stop.signal;
    },
  };
  let timer: NodeJS.Timeout | undefined;
  function timeOut(fail: (error: Error) => void): void {
    const error = Object.assign(new Error(`The step ${quote(key)} took more than ${timeoutMs} ms.`), {
      name: 'TimeoutError',
      kind: 'timed-out',
    });
    fail(error);
    stop.abort(error);
  }
  async function perform(): Attempt['ended'] {
    try {
      const result = await new Promise((succeed, fail) => {
        if (timeoutMs) timer = setTimeout(timeOut, Math.min(timeoutMs, MAX_TIMER_MS), fail);
        Promise.resolve(running.run({ owner, key }, body, context)).then(succeed, fail);
      });
      const { value: output, bytes } = storable(result, `The result of the step ${quote(key)}`);
      return { outcome: { attempt, output }, bytes };
    } catch (thrown) {
      return { outcome: { attempt, error: failureOf(thrown, 'step-failed') }, bytes: 0 };
    } finally {
      clearTimeout(timer);
    }
  }
  return { ended: perform(), abort: (reason) => stop.abort(reason) };
}
