import { setMaxListeners } from 'node:events';
import {
  Context,
  type Execution,
  isDetachedRead,
  type Services,
  type Transactions,
  writeInSlices,
} from '#engine';
import { finishAnyGoalChange } from '#features/sessions/index';
import {
  defaultLimits,
  errorKinds,
  type Handler,
  type JsonObject,
  type Method,
  methodNotFound,
  type Protocol,
} from '#protocol';
import {
  Continued,
  databaseNotReady,
  type Expected,
  isInitialized,
  receipts,
  type Store,
  type Transaction,
  unfinishedGoal,
} from '#store';
import { features } from './features.ts';
import { handlers } from './handlers.ts';
import { goalsOf, Operation } from './operations.ts';

export type Route = { readonly name: string; readonly definition: Method } & (
  | { readonly handler: Handler<Context>; readonly execute?: undefined }
  | { readonly execute: Handler<Execution> }
);

/** How the host reaches past a runtime's public face. */
export const engines = new WeakMap<object, Engine>();

export function engineOf(runtime: object): Engine {
  return engines.get(runtime) as Engine;
}

/** The state that all the sessions of one runtime share. */
export class Engine {
  readonly protocol: Protocol;
  readonly store: Store;
  readonly services: Services;
  /** An embedder's from the start, and Holon's own once they have been called. */
  readonly #routes: Map<string, Route>;
  readonly #ownNames: ReadonlySet<string>;
  readonly #closing = new AbortController();
  /** Calls that outlive their first transaction, which closing has to see out. */
  readonly #longCalls = new Set<Promise<unknown>>();
  /** Safe to remember across processes, because a database never goes back to uninitialized. */
  #ready = false;
  /** A process may have died halfway through deleting a goal, or through cancelling its runs. */
  #hasLeftovers = false;
  #finishing: Promise<unknown> | undefined;

  constructor(protocol: Protocol, routes: readonly Route[], store: Store, services: Services) {
    this.protocol = protocol;
    this.store = store;
    this.services = services;
    this.#routes = new Map(routes.map((route) => [route.name, route]));
    this.#ownNames = new Set(this.#routes.keys());
    setMaxListeners(0, this.#closing.signal);
    store.readAhead = (calls, tx) => this.#readAhead(calls, tx);
  }

  get ready(): boolean {
    return this.#ready;
  }

  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  isBuiltIn(name: string): boolean {
    return !this.#ownNames.has(name);
  }

  route(name: string): Route {
    return this.#routes.get(name) ?? this.#addRoute(name);
  }

  #addRoute(name: string): Route {
    const definition = this.protocol.methods.get(name);
    const handler = definition && (handlers as Partial<Record<string, Handler<Context | Execution>>>)[name];
    if (definition === undefined || handler === undefined) throw methodNotFound(name, errorKinds);
    const executes = definition.effect === 'execute' || isDetachedRead(handler);
    const route = executes ? { name, definition, execute: handler } : { name, definition, handler };
    this.#routes.set(name, route);
    return route;
  }

  async #readAhead(calls: readonly Expected[], tx: Transaction): Promise<void> {
    const operationIds = calls.map(({ params }) => params.operationId).filter((id) => typeof id === 'string');
    // An embedder's method may have any name, and params of any shape.
    const own = calls.filter(({ name }) => this.isBuiltIn(name));
    await Promise.all([
      receipts.fetch(tx, operationIds),
      ...features.map(async ({ readAhead }) =>
        readAhead?.(own, new Context(tx, defaultLimits, this.services)),
      ),
    ]);
  }

  async checkReady(tx: Transaction): Promise<void> {
    if (!(await isInitialized(tx))) throw databaseNotReady();
    this.#hasLeftovers = (await unfinishedGoal(tx, {})).length > 0;
    tx.afterCommit(() => (this.#ready = true));
  }

  /** Only a process that writes takes up what another has left. */
  beforeWrite(): void {
    if (this.#hasLeftovers) this.finishGoalChanges();
  }

  finishGoalChanges(): void {
    if (this.#finishing || this.closing.aborted) return;
    this.#hasLeftovers = false;
    this.#finishing = this.track(
      this.transactions().write((context) => writeInSlices(context, finishAnyGoalChange)),
    )
      // The database is failing, which every other write reports. The next one tries this again.
      .catch(() => (this.#hasLeftovers = true))
      .finally(() => (this.#finishing = undefined));
  }

  /** Runs a read or a write in the context's transaction, once for each `operationId`. */
  apply(name: string, handler: Handler<Context>, params: JsonObject, context: Context): unknown {
    if (this.#ready && params.operationId === undefined) return handler(params, context);
    return this.#applyChecked(name, handler, params, context);
  }

  async #applyChecked(
    name: string,
    handler: Handler<Context>,
    params: JsonObject,
    context: Context,
  ): Promise<unknown> {
    if (!this.#ready) await this.checkReady(context.tx);
    const operation = Operation.of(name, params);
    const earlier = await operation?.earlier(context);
    if (earlier) return earlier.result;
    const result = await handler(params, context);
    if (operation === undefined || context.receipt === false) return result;
    const applied = result instanceof Continued ? result.soFar : result;
    context.goalIds.push(...goalsOf(name, params, applied));
    operation.record(context, applied);
    return result;
  }

  /** On a queue of their own, so that no caller who has stopped reading can stall them. */
  transactions(queue = this.store.queue()): Transactions {
    const contextOf = (tx: Transaction): Context => new Context(tx, defaultLimits, this.services);
    return {
      read: (work) => queue.read((tx) => work(contextOf(tx))),
      write: (work) => queue.write((tx) => work(contextOf(tx))),
      writeIfNeeded: (work) => queue.writeIfNeeded((tx) => work(contextOf(tx))),
    };
  }

  track<Result>(call: Promise<Result>): Promise<Result> {
    this.#longCalls.add(call);
    return call.finally(() => this.#longCalls.delete(call));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.store.drain();
    while (this.#longCalls.size > 0) await Promise.allSettled(this.#longCalls);
    await this.store.close();
  }
}
