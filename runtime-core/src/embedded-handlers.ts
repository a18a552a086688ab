import type { Context, Execution } from '#engine';
import {
  copyParams,
  errorMaker,
  type Exchange,
  type Handler,
  type MethodDefinition,
  sendItems,
  type Session,
  toHolonError,
  untilCancelled,
  type UntypedPeer,
} from '#protocol';
import type { RuntimeCall, RuntimeHandler } from './middleware/call.ts';
import type { Outer } from './middleware/savepoints.ts';

/** A `read` or `write` handler delays every other call, so one that hangs has to be cut off. */
const MAX_HANDLER_MS = 5000;

const uncancellable = new AbortController().signal;
const neverDetaches = {} as Exchange;

/** An embedder's handler, as the dispatcher runs it. `join` makes a session inside the handler's transaction. */
export function embeddedHandler(
  method: string,
  { effect, yields }: MethodDefinition,
  handler: Handler<object>,
  {
    join,
    error,
  }: { readonly join: (outer: Outer) => Session; readonly error: ReturnType<typeof errorMaker> },
): RuntimeHandler {
  function execute(
    params: unknown,
    { signal, call, begin }: Execution,
    { state, exchange }: RuntimeCall,
  ): Promise<unknown> {
    const { peer, identity } = state.client;
    return untilCancelled(signal, () => {
      // Nobody knows when another's handler has its side effect, so it counts from the start.
      begin();
      const result = handler(params, { signal, call, peer, identity, error });
      return yields ? sendItems(result, exchange) : result;
    });
  }

  async function runInTransaction(
    params: unknown,
    context: Context,
    { state: { client } }: RuntimeCall,
  ): Promise<unknown> {
    const peer: UntypedPeer = {
      call: () =>
        Promise.reject(
          new Error(
            `${method} is inside a transaction, so it cannot call its client. Give it the effect execute.`,
          ),
        ),
      // Not before the commit, since the client must not hear of what may yet be undone.
      notify: (name, given) => context.tx.afterCommit(client.prepareNotification(name, given)),
    };
    const outer: Outer = { method, effect, context, client, previous: Promise.resolve(), setPaused() {} };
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
        handler(params, { signal: uncancellable, call, peer, identity: client.identity, error }),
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
