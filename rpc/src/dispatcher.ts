/** Every call of every server goes through here: find the method, validate, run the middleware, run the handler. */
import { RpcError } from './errors.ts';
import type { JsonObject } from './json-value.ts';
import type { MethodDefinition } from './method.ts';
import { methodNotFound, type RpcProtocol } from './protocol.ts';
import type { Exchange, Session } from './session.ts';
import { compileParams, validateParams } from './validate-params.ts';

export type Handler<Context> = (params: unknown, context: Context) => unknown;

/** A handler, with whatever else the dispatcher and the middleware have to know of it. */
export interface HandlerDefinition {
  handle(params: unknown, context: unknown, call: never): unknown;
  /** Adds to the schema's refusal what it cannot see, so that the caller learns of every fault at once. */
  explain?(params: unknown, refusal: RpcError): RpcError;
}

/** What a server keeps for one connection. */
export type ConnectionState = Pick<Session, 'setPaused' | 'open' | 'close'>;

/** A valid call on its way through the middleware. */
export interface Call<State, Handler = HandlerDefinition> {
  readonly method: string;
  readonly definition: MethodDefinition;
  readonly handler: Handler;
  readonly params: JsonObject;
  /** What the handler gets beside its params. It starts as the connection's state. */
  readonly context: unknown;
  readonly state: State;
  readonly exchange: Exchange;
}

/**
 * Runs around a handler. It may call `next` with a changed call, later, several times or never. Calls arrive
 * in the order of their requests, so middleware that keeps that order takes its place before it awaits anything.
 */
export type Middleware<Call> = (call: Call, next: (call?: Call) => unknown) => unknown;

export interface Routes<State, Handler> {
  readonly protocol: RpcProtocol;
  readonly handlerOf: (method: string) => Handler | undefined;
  /** The middleware for one method, outermost first. It is asked once, so a call pays only for what it needs. */
  readonly middlewareOf: (
    definition: MethodDefinition,
    handler: Handler,
  ) => readonly Middleware<Call<State, Handler>>[];
}

/** Returns the function that makes a connection's session. */
export function dispatcher<State extends ConnectionState, Handler extends HandlerDefinition>({
  protocol,
  handlerOf,
  middlewareOf,
}: Routes<State, Handler>): (state: State) => Session {
  type Run = (call: Call<State, Handler>) => unknown;
  type Route = { readonly definition: MethodDefinition; readonly handler: Handler; readonly run: Run };
  const routes = new Map<string, Route>();

  function addRoute(method: string): Route {
    const definition = protocol.methods.get(method);
    const handler = definition && handlerOf(method);
    if (definition === undefined || handler === undefined) throw methodNotFound(method, protocol.errors);
    const run = middlewareOf(definition, handler).reduceRight<Run>(
      (inner, middleware) => (call) => middleware(call, (changed = call) => inner(changed)),
      (call) => handler.handle(call.params, call.context, call as never),
    );
    const route = { definition, handler, run };
    routes.set(method, route);
    return route;
  }

  return (state) => ({
    setPaused: (paused) => state.setPaused(paused),
    open: () => state.open?.(),
    close: () => state.close?.(),
    dispatch(method, given, exchange) {
      try {
        const { definition, handler, run } = routes.get(method) ?? addRoute(method);
        const params = validated(method, definition, handler, given);
        return Promise.resolve(run({ method, definition, handler, params, context: state, state, exchange }));
      } catch (error) {
        return Promise.reject(error);
      }
    },
  });
}

function validated(
  method: string,
  definition: MethodDefinition,
  handler: HandlerDefinition,
  params: unknown,
): JsonObject {
  try {
    return validateParams(method, definition, params);
  } catch (error) {
    throw (error instanceof RpcError && handler.explain?.(params, error)) || error;
  }
}

/** The compiler catches a missing handler in TypeScript, and this catches it in JavaScript. A bad schema fails here too. */
export function handlerMap<Context>(
  methods: Readonly<Record<string, MethodDefinition>>,
  handlers: object,
): Map<string, Handler<Context>> {
  return new Map(
    Object.entries(methods).map(([name, definition]) => {
      compileParams(definition);
      const handler: unknown = Reflect.get(handlers, name);
      if (typeof handler !== 'function') throw new TypeError(`The method "${name}" has no handler.`);
      return [name, handler.bind(handlers)];
    }),
  );
}
