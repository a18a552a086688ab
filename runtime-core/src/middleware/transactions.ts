import { Context } from '#engine';
import { HolonError } from '#protocol';
import { Continued, type Queue, type Traits, type Transaction } from '#store';
import { Connection, type RuntimeCall, type RuntimeMiddleware } from './call.ts';

/** Gives a read a snapshot and a write a transaction, in its connection's order. It answers once that is safe. */
export const inTransaction: RuntimeMiddleware = (call, next) => {
  const { core, limits, queue } = call.state;
  const { exchange, wait } = call;
  function work(tx: Transaction): unknown {
    exchange.checkWanted?.();
    const context = new Context(tx, limits, core.services, wait);
    context.runAgain = (own) => own.write(work, traits);
    const inside = { ...call, context };
    return core.ready ? next(inside) : core.checkReady(tx).then(() => next(inside));
  }
  const traits = traitsOf(call);
  if (call.definition.effect === 'read') return queue.read(work, traits);
  return wait?.isRepeat ? queue.writeIfNeeded(work, traits) : queue.write(work, traits);
};

const REPEATABLE: Traits = { repeatable: true };

/** An embedder's handler runs once and has the database to itself, since nobody knows what else it does. */
function traitsOf({ handler, params, state }: RuntimeCall): Traits | undefined {
  if (handler.touches === undefined) return handler.isEmbedded ? undefined : REPEATABLE;
  return {
    touches: () => ({
      ...handler.touches?.(params, state.core.services),
      operationId: params.operationId as string | undefined,
    }),
  };
}

/** The connection's later calls wait meanwhile, and those of other connections go on. */
export const prepareFirst: RuntimeMiddleware = (call, next) => {
  const { core, limits, client, queue } = call.state;
  async function prepareThenRun(own: Queue): Promise<unknown> {
    await call.handler.prepare?.(call.params);
    return next({ ...call, state: new Connection(core, limits, client, own) });
  }
  return queue.read(() => new Continued(undefined, prepareThenRun));
};

export const answerWhenUninitialized: RuntimeMiddleware = ({ handler, state }, next) =>
  (next() as Promise<unknown>).catch((error: unknown) => {
    if (!(error instanceof HolonError && error.kind === 'not_initialized')) throw error;
    return handler.whenUninitialized?.(state.core.services);
  });
