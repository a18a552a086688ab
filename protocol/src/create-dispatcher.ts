import type { Call, Dispatcher, Session } from './dispatcher.ts';
import { cancelled } from './errors.ts';
import { handshake } from './handshake.ts';
import type { Limits } from './limits.ts';
import type { Method, MethodTable, ParamsOf, ResultOf } from './method.ts';
import { openRpcDocument } from './openrpc.ts';
import { defineProtocol, methodNotFound, type Protocol, type ProtocolDefinition } from './protocol.ts';
import { compileParams, validateParams } from './validate-params.ts';

export type Awaitable<Value> = Value | Promise<Value>;

/** One function for each row of a table. A missing one does not compile. */
export type Handlers<Table, Context = HandlerContext> = {
  readonly [Name in keyof Table]: (
    params: ParamsOf<Table[Name]>,
    context: Context,
  ) => Awaitable<ResultOf<Table[Name]>>;
};

export type Handler<Context> = (params: unknown, context: Context) => unknown;

export interface HandlerContext {
  /** Aborts when the caller cancels an `execute` method. Other methods run to their end. */
  readonly signal: AbortSignal;
}

export interface DispatcherDefinition<Table> extends ProtocolDefinition<Table> {
  readonly handlers: NoInfer<Handlers<Table>>;
}

/** Serves a protocol of your own, with no database behind it. */
export function createDispatcher<Table extends MethodTable<Table>>(
  definition: DispatcherDefinition<Table>,
): Dispatcher {
  const protocol = defineProtocol(definition);
  Object.values<Method>(definition.methods).forEach(compileParams);
  const handlers = handlerMap<HandlerContext>(definition.methods, definition.handlers);
  return { protocol, connect: (limits) => new HandlerSession(protocol, handlers, limits) };
}

/** The compiler catches a missing handler in TypeScript; this catches it in JavaScript. */
export function handlerMap<Context>(methods: object, handlers: object): Map<string, Handler<Context>> {
  return new Map(
    Object.keys(methods).map((name) => {
      const handler: unknown = Reflect.get(handlers, name);
      if (typeof handler !== 'function') throw new TypeError(`The method "${name}" has no handler.`);
      return [name, handler.bind(handlers)];
    }),
  );
}

/** Settles with `cancelled` as soon as the caller cancels, whether or not the work notices. */
export function untilCancelled<Result>(signal: AbortSignal, work: () => Awaitable<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) throw cancelled();
    const cancel = (): void => reject(cancelled());
    signal.addEventListener('abort', cancel);
    void (async () => work())()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener('abort', cancel));
  });
}

class HandlerSession implements Session {
  readonly #protocol: Protocol;
  readonly #handlers: ReadonlyMap<string, Handler<HandlerContext>>;
  readonly #limits: Limits;
  readonly #uncancellable: HandlerContext = { signal: new AbortController().signal };
  #previous: Promise<unknown> = Promise.resolve();
  #resumed: Promise<void> | undefined;
  #resume: (() => void) | undefined;

  constructor(protocol: Protocol, handlers: ReadonlyMap<string, Handler<HandlerContext>>, limits: Limits) {
    this.#protocol = protocol;
    this.#handlers = handlers;
    this.#limits = limits;
  }

  async dispatch(name: string, given: unknown, call: Call): Promise<unknown> {
    const row = this.#protocol.methods.get(name);
    if (row === undefined) throw methodNotFound(name);
    const params = validateParams(name, row, given);
    if (name === 'runtime/initialize') return handshake(this.#protocol, this.#limits, params);
    if (name === 'rpc.discover') return openRpcDocument(this.#protocol);
    const handler = this.#handlers.get(name);
    if (handler === undefined) throw methodNotFound(name);
    if (row.effect !== 'execute')
      return this.#inTurn(() => {
        call.checkWanted?.();
        return handler(params, this.#uncancellable);
      });

    // Wrapped, so that its turn ends when it has started and not when it has finished.
    const { running } = await this.#inTurn(() => {
      const { cancelled: signal } = call.detach();
      return { running: untilCancelled(signal, () => handler(params, { signal })) };
    });
    return running;
  }

  setPaused(paused: boolean): void {
    if (paused) {
      this.#resumed ??= new Promise((resolve) => (this.#resume = resolve));
    } else {
      this.#resume?.();
      this.#resumed = undefined;
    }
  }

  #inTurn<Result>(work: () => Awaitable<Result>): Promise<Result> {
    const result = this.#previous.then(() => this.#resumed).then(work);
    this.#previous = result.catch(() => {});
    return result;
  }
}
