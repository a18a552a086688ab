import { Context } from '#engine';
import {
  compileParams,
  copyParams,
  type Handler,
  HolonError,
  type Method,
  untilCancelled,
  validateParams,
} from '#protocol';
import type { Engine, Route } from './engine.ts';
import type { RuntimeHandlerContext } from './handler-context.ts';
import { anyGoalIsGone, goalsOf } from './operations.ts';

/** A `read` or `write` handler holds up every other call, so one that hangs has to be cut off. */
const MAX_HANDLER_MS = 5000;

const uncancellable = new AbortController().signal;

export function extensionRoute(
  name: string,
  definition: Method,
  handler: Handler<RuntimeHandlerContext>,
  engine: () => Engine,
): Route {
  compileParams(definition);
  if (definition.effect === 'execute') {
    return {
      name,
      definition,
      execute: (params, { signal, call, begin }) =>
        untilCancelled(signal, () => {
          // Nobody knows when another's handler has its side effect, so it counts from the start.
          begin();
          return handler(params, { signal, call } as RuntimeHandlerContext);
        }),
    };
  }
  return {
    name,
    definition,
    handler: (params, context) => runInTransaction(name, definition, handler, params, context, engine()),
  };
}

async function runInTransaction(
  name: string,
  definition: Method,
  handler: Handler<RuntimeHandlerContext>,
  params: unknown,
  context: Context,
  engine: Engine,
): Promise<unknown> {
  let open = true;
  let hasDeleted = false;
  let previous: Promise<unknown> = Promise.resolve();

  async function callInside(inner: string, given: unknown): Promise<unknown> {
    if (!open) throw new Error(`${name} called ${inner} after its handler had ended. Await every call.`);
    const route = engine.route(inner);
    if (route.execute || (route.definition.effect === 'write' && definition.effect === 'read')) {
      throw new Error(`${name} has the effect ${definition.effect}, so it cannot call ${inner}.`);
    }
    const checked = validateParams(inner, route.definition, copyParams(given));
    const own = new Context(context.tx, context.limits, context.services);
    own.nested = true;
    // One at a time and each in a savepoint, so that a refusal which the handler catches leaves nothing.
    const result = previous.then(() =>
      context.tx.atomically(() => engine.apply(inner, route.handler, checked, own)),
    );
    previous = result.catch(() => {});
    const named = goalsOf(inner, checked, await result);
    for (const goalId of new Set([...own.goalIds, ...named])) context.goalIds.push(goalId);
    hasDeleted ||= inner === 'goal/delete';
    return result;
  }

  let timer: NodeJS.Timeout | undefined;
  const overdue = new Promise<never>((_, reject) => {
    const cause = new Error(
      `${name} held its transaction for ${MAX_HANDLER_MS} ms. Give slow work the effect execute.`,
    );
    timer = setTimeout(
      () => reject(new HolonError('internal_error', 'Internal error.', { cause })),
      MAX_HANDLER_MS,
    );
  });
  try {
    const call = callInside as RuntimeHandlerContext['call'];
    const result = await Promise.race([handler(params, { signal: uncancellable, call }), overdue]);
    if (hasDeleted && (await anyGoalIsGone(context, context.goalIds))) context.receipt = 'erased';
    return result;
  } finally {
    clearTimeout(timer);
    open = false;
    await previous;
  }
}
