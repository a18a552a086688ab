import { cancelled } from './errors.ts';

export type Awaitable<Value> = Value | Promise<Value>;

/** Settles with `cancelled` as soon as the caller cancels, whether or not the work notices. */
export function untilCancelled<Result>(signal: AbortSignal, work: () => Awaitable<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) throw cancelled();
    const cancel = (): void => reject(cancelled());
    signal.addEventListener('abort', cancel);
    void (async () => work())()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener('abort', cancel));
  });
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}
