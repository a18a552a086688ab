/** Long work is done a slice at a time, so that it holds up nobody but its own caller. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Continued, isDatabaseFailure, type Queue } from '#store';
import type { Context } from './context.ts';

/** Another process tries the write lock every few milliseconds, and has to find it free. */
const WRITE_PAUSE_MS = 6;

/** Does a bounded part of the work. It returns the result, or nothing if there is more to do. */
type Step<Result> = (context: Context) => Promise<Result | undefined>;

/**
 * Repeats a step until it has a result: first in the call's own transaction, and once that has used its slice,
 * in further ones. The caller's later calls wait for the end, and everybody else's run between the slices.
 */
export async function readInSlices<Result>(context: Context, step: Step<Result>): Promise<Result> {
  return (
    (await runSlice(context, step)) ?? continued(undefined, (queue) => runRest(queue, 'read', context, step))
  );
}

/** The same for a step that writes. Each slice commits, so every one has to leave the database consistent. */
export async function writeInSlices<Result>(context: Context, step: Step<Result>): Promise<Result> {
  return (
    (await runSlice(context, step)) ?? continued(undefined, (queue) => runRest(queue, 'write', context, step))
  );
}

/**
 * For a write that takes effect as a whole in its own transaction, and has stored a note of what is left to tidy
 * up. `step` returns whether that is done. If the database fails meanwhile the write still stands, and so does the note.
 */
export async function finishInSlices<Result>(
  context: Context,
  result: Result,
  step: (context: Context) => Promise<boolean>,
): Promise<Result> {
  const untilDone: Step<Result> = async (slice) => ((await step(slice)) ? result : undefined);
  return (
    (await runSlice(context, untilDone)) ??
    continued(result, (queue) =>
      runRest(queue, 'write', context, untilDone).catch((error: unknown) => {
        if (!isDatabaseFailure(error)) throw error;
        context.services.finishGoalChanges();
        return result;
      }),
    )
  );
}

/** Finishes a call outside its transaction. Inside an embedder's transaction it cannot, and gives `soFar`. */
export function afterTransaction<Result>(
  context: Context,
  soFar: Result,
  rest: () => Promise<Result>,
): Result {
  return context.nested ? soFar : continued(soFar, rest);
}

/** The store replaces it with the result before any caller sees it. */
function continued<Result>(soFar: Result | undefined, rest: (queue: Queue) => Promise<Result>): Result {
  return new Continued(soFar, rest) as Result;
}

async function runSlice<Result>(context: Context, step: Step<Result>): Promise<Result | undefined> {
  for (context.startSlice(); ; ) {
    const result = await step(context);
    if (result !== undefined || !context.hasTime()) return result;
  }
}

async function runRest<Result>(
  queue: Queue,
  access: 'read' | 'write',
  first: Context,
  step: Step<Result>,
): Promise<Result> {
  for (;;) {
    if (access === 'write') await sleep(WRITE_PAUSE_MS);
    const result = await queue[access](async (tx) => {
      const context = first.continuedIn(tx);
      return runSlice(context, step).finally(() => (first.waiting = context.waiting));
    });
    if (result !== undefined) return result;
  }
}

/** For a write that has much to compute first. `prepare` does that in turns of its own, before the transaction begins. */
export function prepared<Params, Result>(
  prepare: (params: Params) => Promise<void>,
  handler: (params: Params, context: Context) => Result,
): (params: Params, context: Context) => Result {
  return Object.assign(handler, { prepare });
}

export function preparationOf(handler: object): ((params: unknown) => Promise<void>) | undefined {
  return Reflect.get(handler, 'prepare');
}
