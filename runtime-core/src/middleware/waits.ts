import { changesBefore, NotYet, type Wait } from '#engine';
import { cancelled } from '#protocol';
import type { Watch } from '#store';
import type { RuntimeCall, RuntimeMiddleware } from './call.ts';

/** Repeats a call with `waitMs` until it has something to say, its time is up, or its connection or runtime ends. */
export const waitForResult: RuntimeMiddleware = (call, next) =>
  call.params.waitMs ? call.state.core.track(repeat(call, next)) : next();

async function repeat(call: RuntimeCall, next: (call: RuntimeCall) => unknown): Promise<unknown> {
  const { closing } = call.state.core;
  // Not the injected clock, nor the wall clock, which can step.
  const deadline = performance.now() + (call.params.waitMs as number);
  const wait: Wait = { mayGoOn: true, isRepeat: false };
  let { params } = call;
  try {
    for (; ; wait.isRepeat = true) {
      const outcome = await next({ ...call, params, wait });
      if (!(outcome instanceof NotYet)) return outcome;
      const detached = call.exchange.detach();
      const signals = [detached.cancelled, detached.ending, closing];
      const retryAt = Math.min(deadline, performance.now() + (outcome.when.inMs ?? Infinity));
      const changed = await changesBefore((wait.watch as Watch).changed, retryAt, signals);
      wait.mayGoOn = changed || (retryAt < deadline && !signals.some((signal) => signal.aborted));
      if (detached.cancelled.aborted) throw cancelled();
      // Do not claim a step for a connection that is closing.
      if (call.definition.effect === 'write' && (detached.ending.aborted || closing.aborted))
        return outcome.result;
      params = { ...params, ...outcome.when.params };
    }
  } finally {
    wait.watch?.stop();
  }
}
