import { changesBefore, type Wait, type Waiting } from '#engine';
import { cancelled, type Detached, type Exchange, type JsonObject } from '#protocol';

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
