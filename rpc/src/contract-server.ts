/** Serves a contract from handlers in memory. */
import { checkResults, mustFit } from './check-results.ts';
import { type ErrorMaker, errorMaker } from './contract.ts';
import {
  type Call,
  dispatcher,
  type Handler,
  type HandlerDefinition,
  type Middleware,
} from './dispatcher.ts';
import { connectionLost, generalErrors } from './errors.ts';
import { CallQueue, type GiveUpTurn, inOrder } from './in-order.ts';
import type { JsonObject } from './json-value.ts';
import type { ParamsOf } from './method.ts';
import { sendItems } from './outgoing-stream.ts';
import type { HandlersOf, Peer, UntypedPeer } from './peer.ts';
import type { RpcProtocol } from './protocol.ts';
import type { ClientLink, Session } from './session.ts';
import type { Awaitable } from './until-cancelled.ts';
import { type CallInfo, type CallMiddleware, runMiddleware } from './user-middleware.ts';

export interface ServerContext<ClientMethods = object, Errors = object, State = unknown, Identity = unknown> {
  /** The client. A handler gives up its turn at its first `peer.call`, so the client may call back before it answers. */
  readonly peer: Peer<ClientMethods>;
  readonly state: State;
  /** From `authenticate`. Unset on a connection that needed no token. */
  readonly identity: Identity | undefined;
  /** Aborts when the caller cancels, or the connection ends. */
  readonly signal: AbortSignal;
  readonly error: ErrorMaker<Errors>;
}

export interface ServerOptions<
  Methods = object,
  ClientMethods = object,
  Errors = object,
  State = unknown,
  Identity = unknown,
> {
  /** Made for each connection after its handshake, or before a handler that runs sooner. Write it before `handlers`, which it types. */
  readonly state?: (connection: {
    readonly identity: Identity | undefined;
    readonly peer: NoInfer<Peer<ClientMethods>>;
  }) => State;
  /** Runs around every handler, outermost first. */
  readonly use?: readonly CallMiddleware<
    NoInfer<CallInfo<Identity> & ServerContext<ClientMethods, Errors, State, Identity>>
  >[];
  /** In two halves, because with one the compiler either loses the type of `state` or widens the literals of results. */
  readonly handlers: NoInfer<HandlersOf<Methods, never>> & {
    readonly [Name in keyof NoInfer<Methods>]: (
      params: ParamsOf<NoInfer<Methods>[Name]>,
      context: NoInfer<ServerContext<ClientMethods, Errors, State, Identity>>,
    ) => unknown;
  };
  readonly onClose?: (state: NoInfer<State>) => Awaitable<unknown>;
  /** Also checks results, stream items, error details and the params of calls to the client. */
  readonly validateResults?: boolean;
}

/** For a session that no transport has made. */
export const noClient: ClientLink = {
  isAuthenticated: true,
  identity: undefined,
  prepareNotification: () => () => {},
  peer: {
    call: () => Promise.reject(connectionLost('This call came over no connection, so it has no peer.')),
    notify() {},
  },
};

/** How long `onClose` waits for handlers that were cancelled. */
const LEFTOVER_MS = 1000;
const neverAborts = new AbortController().signal;

class ServerConnection<Limits> extends CallQueue {
  readonly limits: Limits;
  readonly client: ClientLink;
  readonly #options: ServerOptions;
  #made: { readonly state: unknown; readonly isAuthenticated: boolean } | undefined;
  /** One that was made before the client had authenticated, and so lacks the identity. */
  #early: { readonly state: unknown } | undefined;

  constructor(options: ServerOptions, limits: Limits, client: ClientLink) {
    super();
    this.#options = options;
    this.limits = limits;
    this.client = client;
  }

  get state(): unknown {
    const { identity, peer, isAuthenticated } = this.client;
    if (this.#made?.isAuthenticated === isAuthenticated) return this.#made.state;
    const state = this.#options.state?.({ identity, peer: peer as Peer<object> });
    // Its failure is for the handlers that await it.
    if (state instanceof Promise) state.catch(() => {});
    [this.#early, this.#made] = [this.#made, { state, isAuthenticated }];
    return state;
  }

  open(): unknown {
    return this.state;
  }

  async close(): Promise<void> {
    if (this.#options.onClose === undefined) return;
    // A generator's `finally` may still need the state.
    let timer: ReturnType<typeof setTimeout> | undefined;
    await Promise.race([
      Promise.allSettled(this.leftovers),
      new Promise((late) => (timer = setTimeout(late, LEFTOVER_MS))),
    ]);
    clearTimeout(timer);
    for (const made of [this.#early, this.#made]) if (made) await this.#options.onClose(made.state);
  }
}

/** Its costly members are made only for a handler that asks for them. */
class CallContext implements CallInfo {
  readonly method: string;
  readonly params: JsonObject;
  readonly identity: unknown;
  readonly state: unknown;
  readonly error: ReturnType<typeof errorMaker>;
  readonly #call: Call<ServerConnection<unknown>>;
  readonly #giveUpTurn: GiveUpTurn;

  constructor(call: Call<ServerConnection<unknown>>, giveUpTurn: GiveUpTurn, error: CallContext['error']) {
    this.method = call.method;
    this.params = call.params;
    this.identity = call.state.client.identity;
    this.state = call.state.state;
    this.error = error;
    this.#call = call;
    this.#giveUpTurn = giveUpTurn;
  }

  get signal(): AbortSignal {
    return this.#call.exchange.signal ?? neverAborts;
  }

  get peer(): UntypedPeer {
    const { call, notify } = this.#call.state.client.peer;
    return { notify, call: async (...args) => (this.#giveUpTurn(), call(...args)) };
  }

  static stream(context: CallContext, source: unknown, checksItems: boolean): Promise<unknown> {
    const { definition, exchange, method } = context.#call;
    // The generator still runs up to its first wait before the next call starts.
    context.#giveUpTurn();
    return sendItems(
      source,
      exchange,
      checksItems
        ? (item) => mustFit(definition.yields as object, item, `An item of "${method}"`)
        : undefined,
    );
  }
}

/** `builtIn` are the handlers of the methods with the effect `connection`. */
export function serveContract<Limits>(
  protocol: RpcProtocol,
  options: ServerOptions,
  handlers: ReadonlyMap<string, Handler<CallContext>>,
  builtIn: Readonly<Record<string, Handler<{ readonly limits: Limits }>>>,
): (limits: Limits, client?: ClientLink) => Session {
  type Own = Call<ServerConnection<Limits>>;
  const { use = [], validateResults = false } = options;
  const errors = protocol.errors ?? generalErrors;
  const error = errorMaker(errors);
  const first = inOrder<ServerConnection<Limits>>(
    (call, giveUpTurn) => new CallContext(call, giveUpTurn, error),
  );
  const own: Middleware<Own> = ({ context }, next) => runMiddleware(use, context as never, next);
  const stream: Middleware<Own> = ({ context }, next) =>
    CallContext.stream(context as CallContext, next(), validateResults);
  const silent: Middleware<Own> = (_, next) => {
    const result = next();
    return result instanceof Promise ? result.then(() => null) : null;
  };
  const open = dispatcher<ServerConnection<Limits>, HandlerDefinition>({
    protocol,
    handlerOf(method) {
      const handle = handlers.get(method) ?? builtIn[method];
      return handle && { handle: (params, context) => handle(params, context as never) };
    },
    middlewareOf: ({ effect, yields, isNotification }) =>
      effect === 'connection'
        ? []
        : [
            first,
            validateResults && checkResults<Own>(errors),
            isNotification && silent,
            use.length > 0 && own,
            yields && stream,
          ].filter((middleware) => typeof middleware === 'function'),
  });
  return (limits, client = noClient) => open(new ServerConnection(options, limits, client));
}
