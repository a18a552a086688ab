import { Context } from '#engine';
import {
  type Call,
  type ClientLink,
  type ConnectionState,
  type Effect,
  errorKinds,
  methodNotFound,
  type Middleware,
} from '#protocol';
import type { RuntimeHandler } from './call.ts';
import { goalsOf } from './receipts.ts';

/** The transaction of an embedder's read or write, which the calls of its handler join. */
export interface Outer extends ConnectionState {
  readonly method: string;
  readonly effect: Effect;
  readonly context: Context;
  readonly client: ClientLink;
  /** Settles when the calls so far have. */
  previous: Promise<unknown>;
}

/** One at a time and each in a savepoint, so that a refusal which the handler catches leaves nothing. */
export const inSavepoint: Middleware<Call<Outer, RuntimeHandler>> = async (call, next) => {
  const { state: outer, handler, definition } = call;
  if (definition.effect === 'connection') throw methodNotFound(call.method, errorKinds);
  if (handler.executes || (definition.effect === 'write' && outer.effect === 'read'))
    throw new Error(`${outer.method} has the effect ${outer.effect}, so it cannot call ${call.method}.`);
  const { tx, limits, services, goalIds } = outer.context;
  const context = Object.assign(new Context(tx, limits, services), { nested: true });
  const running = outer.previous.then(() => tx.atomically(() => next({ ...call, context })));
  outer.previous = running.catch(() => {});
  const result = await running;
  for (const goalId of new Set([...context.goalIds, ...goalsOf(call, result)])) goalIds.push(goalId);
  outer.context.hasDeletedGoal ||= context.hasDeletedGoal || handler.deletesGoal === true;
  return result;
};
