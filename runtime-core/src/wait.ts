import { type Exchange, cancelled, type Detached, type JsonObject } from '#protocol';
import type { Wait, Waiting } from './context.ts';

export interface Attempt {
  readonly result: unknown;
  readonly waiting: Waiting | undefined;
}

/** Repeats a call until it has something to say, its time is up, or its connection or runtime ends. */
export async function answerOrWait(
  attempt: (params: JsonObject, wait: Wait, isFirst: boolean) => Promise<Attempt>,
  { params: given, writes }: { params: JsonObject; writes: boolean },
  call: Exchange,
  closing: AbortSignal,
): Promise<unknown> {
  // Not the injected clock, nor the wall clock, which can step.
  const deadline = performance.now() + (given.waitMs as number);
  let params = given;
  let detached: Detached | undefined;
  const wait: Wait = { mayGoOn: true };
  for (;;) {
    const { result, waiting } = await attempt(params, wait, detached === undefined);
    if (waiting === undefined) return result;
    try {
      detached ??= call.detach();
      const signals = [detached.cancelled, detached.ending, closing];
      const lookAgainAt = Math.min(
        deadline,
        performance.now() + (waiting.changesInMs ?? Number.POSITIVE_INFINITY),
      );
      const changed = await changesBefore(waiting.watch.changed, lookAgainAt, signals);
      wait.mayGoOn = changed || (lookAgainAt < deadline && !signals.some((signal) => signal.aborted));
    } finally {
      waiting.watch.stop();
    }
    if (detached.cancelled.aborted) throw cancelled();
    // Do not claim a step for a connection that is closing.
    if (writes && (detached.ending.aborted || closing.aborted)) return result;
    params = { ...params, ...waiting.resumeWith };
  }
}

export function changesBefore(
  changed: Promise<void>,
  deadline: number,
  signals: AbortSignal[],
): Promise<boolean> {
  const remaining = deadline - performance.now();
  if (remaining <= 0 || signals.some((signal) => signal.aborted)) return Promise.resolve(false);
  return new Promise((resolve) => {
    const giveUp = (): void => settle(false);
    const timer = setTimeout(giveUp, Math.ceil(remaining));
    for (const signal of signals) waitersOn(signal).add(giveUp);
    void changed.then(() => settle(true));

    function settle(didChange: boolean): void {
      clearTimeout(timer);
      for (const signal of signals) waitersOn(signal).delete(giveUp);
      resolve(didChange);
    }
  });
}

const waiters = new WeakMap<AbortSignal, Set<() => void>>();

/** A signal searches its list of listeners whenever one comes or goes, and a thousand waits may share one signal. */
function waitersOn(signal: AbortSignal): Set<() => void> {
  const known = waiters.get(signal);
  if (known) return known;
  const own = new Set<() => void>();
  waiters.set(signal, own);
  signal.addEventListener('abort', () => own.forEach((giveUp) => giveUp()), { once: true });
  return own;
}
