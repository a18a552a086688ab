import type { Context, Execution } from '#engine';
import {
  copyParams,
  type Effect,
  type Exchange,
  type Handler,
  type Session,
  toHolonError,
  untilCancelled,
} from '#protocol';
import type { RuntimeHandlerContext } from './handler-context.ts';
import type { RuntimeHandler } from './middleware/call.ts';
import type { Outer } from './middleware/savepoints.ts';

/** A `read` or `write` handler delays every other call, so one that hangs has to be cut off. */
const MAX_HANDLER_MS = 5000;

const uncancellable = new AbortController().signal;
const neverDetaches = {} as Exchange;

/** An embedder's handler, as the dispatcher runs it. `join` makes a session inside the handler's transaction. */
export function embeddedHandler(
  method: string,
  effect: Effect,
  handler: Handler<RuntimeHandlerContext>,
  join: (outer: Outer) => Session,
): RuntimeHandler {
  function execute(params: unknown, { signal, call, begin }: Execution): Promise<unknown> {
    return untilCancelled(signal, () => {
      // Nobody knows when another's handler has its side effect, so it counts from the start.
      begin();
      return handler(params, { signal, call } as RuntimeHandlerContext);
    });
  }

  async function runInTransaction(params: unknown, context: Context): Promise<unknown> {
    const outer: Outer = { method, effect, context, previous: Promise.resolve(), setPaused() {} };
    const session = join(outer);
    let open = true;
    async function call(inner: string, given: unknown): Promise<unknown> {
      if (!open) throw new Error(`${method} called ${inner} after its handler had ended. Await every call.`);
      return session.dispatch(inner, copyParams(given), neverDetaches);
    }
    let timer: NodeJS.Timeout | undefined;
    const overdue = new Promise<never>((_, reject) => {
      const message = `${method} held its transaction for ${MAX_HANDLER_MS} ms. Give slow work the effect execute.`;
      timer = setTimeout(() => reject(toHolonError(new Error(message))), MAX_HANDLER_MS);
    });
    try {
      return await Promise.race([
        handler(params, { signal: uncancellable, call } as RuntimeHandlerContext),
        overdue,
      ]);
    } finally {
      clearTimeout(timer);
      open = false;
      await outer.previous;
    }
  }

  const executes = effect === 'execute';
  return { handle: executes ? execute : runInTransaction, executes, isEmbedded: true };
}
