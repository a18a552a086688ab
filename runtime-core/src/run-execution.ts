/** An `execute` call from its receipt to its result. */
import type { Execution } from '#engine';
import { copyParams, type Detached, type Exchange, type Handler, type JsonObject } from '#protocol';
import { isDatabaseFailure, type Queue } from '#store';
import type { Engine } from './engine.ts';
import { goalsOf, type Operation } from './operations.ts';
import { outcomeNotStored, untilStored } from './until-stored.ts';

export interface Order {
  readonly name: string;
  readonly params: JsonObject;
  readonly execute: Handler<Execution>;
  readonly isBuiltIn: boolean;
  /** Its receipt has been stored as started. */
  readonly operation: Operation | undefined;
  readonly call: Exchange;
}

/** A session of the execution's own, so that a caller who has stopped reading cannot stall work that has begun. */
export interface OwnSession {
  readonly queue: Queue;
  dispatch(name: string, params: unknown, call: Exchange): Promise<unknown>;
}

export async function runExecution(
  engine: Engine,
  own: OwnSession,
  { name, params, execute, isBuiltIn, operation, call }: Order,
): Promise<unknown> {
  const transactions = engine.transactions(own.queue);
  const goalsSeen = new Set<string>();
  let begun = false;
  let detached: Detached | undefined;
  const run = <Result>(transaction: () => Promise<Result>, idempotent = true): Promise<Result> =>
    begun ? untilStored(transaction, engine.closing, idempotent) : transaction();

  let result: unknown;
  try {
    const signals = (detached = call.detach());
    result = await execute(params, {
      signal: signals.cancelled,
      ending: signals.ending,
      stopping: signals.stopping,
      services: engine.services,
      begin: () => void (begun = true),
      read: (work) => run(() => transactions.read(work)),
      write: (work) => run(() => transactions.write(work)),
      writeIfNeeded: (work) => run(() => transactions.writeIfNeeded(work)),
      async call(inner, given) {
        const copied = copyParams(given) as JsonObject;
        const answer = await run(() => own.dispatch(inner, copied, { detach: () => signals }), false);
        for (const goalId of goalsOf(inner, copied, answer)) goalsSeen.add(goalId);
        return answer;
      },
    });
  } catch (error) {
    // In these two cases the work may have taken effect, so its receipt stays and a repeat is refused.
    if (begun && isDatabaseFailure(error)) throw outcomeNotStored(error);
    if (operation && !detached?.cancelled.aborted)
      await untilStored(
        () => transactions.write((context) => operation.forget(context)),
        engine.closing,
        true,
      ).catch(() => {});
    throw error;
  }
  if (operation === undefined) return result;
  const named = goalsOf(name, params, result);
  // An embedder's own field may be called goalId and name no goal at all.
  const mustExist = isBuiltIn ? [...goalsSeen, ...named] : [...goalsSeen];
  await untilStored(
    () =>
      transactions.write((context) => operation.finish(context, result, [...goalsSeen, ...named], mustExist)),
    engine.closing,
    true,
  );
  return result;
}
