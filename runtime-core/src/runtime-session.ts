import { Context, type Execution, preparationOf, type Wait } from '#engine';
import {
  defaultLimits,
  errorKinds,
  type Exchange,
  type Handler,
  handshake,
  HolonError,
  type JsonObject,
  type Limits,
  type Method,
  methodNotFound,
  openRpcDocument,
  type Session,
  validateParams,
} from '#protocol';
import { Continued, markInitialized, type Queue, runtimeClosed, type Transaction } from '#store';
import type { Engine } from './engine.ts';
import { features } from './features.ts';
import { explainers, repeatedAs } from './handlers.ts';
import { Operation } from './operations.ts';
import { runExecution } from './run-execution.ts';
import { idleStatus } from './status.ts';
import { answerOrWait } from './wait.ts';

/** The one dispatcher: every call, from a wire, the CLI or an embedder, is validated and run here. */
export class RuntimeSession implements Session {
  readonly #engine: Engine;
  readonly #limits: Limits;
  readonly #queue: Queue;

  constructor(engine: Engine, limits: Limits) {
    this.#engine = engine;
    this.#limits = limits;
    this.#queue = engine.store.queue();
  }

  dispatch(name: string, params: unknown, call: Exchange): Promise<unknown> {
    if (this.#engine.closing.aborted) throw runtimeClosed();
    return this.#dispatch(name, params, call);
  }

  setPaused(paused: boolean): void {
    this.#queue.setPaused(paused);
  }

  /** Not `async`: a call has to take its place in the queue before the next one is dispatched. */
  #dispatch(name: string, given: unknown, call: Exchange): Promise<unknown> {
    const engine = this.#engine;
    const definition = engine.protocol.methods.get(name);
    if (definition === undefined) throw methodNotFound(name, errorKinds);
    const params = checked(name, definition, given);
    if (name === 'runtime/initialize') return this.#initialize(params);
    if (name === 'rpc.discover') return Promise.resolve(openRpcDocument(engine.protocol));

    const route = engine.route(name);
    if (definition.effect !== 'read') engine.beforeWrite();
    if (route.execute) return engine.track(this.#execute(name, route.execute, params, call));
    const { handler } = route;
    if (params.waitMs) {
      return engine.track(this.#answerOrWait(name, definition.effect === 'write', handler, params, call));
    }
    const work = (tx: Transaction): unknown => {
      call.checkWanted?.();
      return engine.apply(name, handler, params, this.#context(tx));
    };
    const prepare = preparationOf(handler);
    if (prepare)
      return this.#queue.read(
        () => new Continued(undefined, (queue) => prepare(params).then(() => queue.write(work))),
      );
    if (definition.effect === 'write') return this.#queue.write(work, { name, params });
    const read = this.#queue.read(work);
    return name === 'runtime/status' ? read.catch(this.#statusIfUnready) : read;
  }

  #context(tx: Transaction, wait?: Wait): Context {
    return new Context(tx, this.#limits, this.#engine.services, wait);
  }

  async #initialize(params: JsonObject): Promise<unknown> {
    const engine = this.#engine;
    const answer = handshake(engine.protocol, this.#limits, params);
    // A ready database is left alone, so that a new process does not need the write lock to start.
    if (answer.access === 'full') engine.beforeWrite();
    if (answer.access === 'full' && !engine.ready) {
      await this.#queue.write(async (tx) => {
        const context = this.#context(tx);
        if (await markInitialized(tx, context.now))
          for (const { onInitialize } of features) await onInitialize?.(context);
        await engine.checkReady(tx);
      });
    }
    return answer;
  }

  readonly #statusIfUnready = (error: unknown): unknown => {
    if (!(error instanceof HolonError && error.kind === 'not_initialized')) throw error;
    return idleStatus(false, this.#engine.store.health);
  };

  #answerOrWait(
    name: string,
    writes: boolean,
    handler: Handler<Context>,
    given: JsonObject,
    call: Exchange,
  ): Promise<unknown> {
    return answerOrWait(
      async (params, wait, isFirst) => {
        let context: Context | undefined;
        try {
          const work = (tx: Transaction): unknown =>
            this.#engine.apply(name, handler, params, (context = this.#context(tx, wait)));
          const access = !writes ? 'read' : isFirst ? 'write' : 'writeIfNeeded';
          const result = await this.#queue[access](work, { name, params });
          return { result, waiting: context?.waiting };
        } catch (error) {
          context?.waiting?.watch.stop();
          throw error;
        }
      },
      { params: given, writes },
      call,
      this.#engine.closing,
    );
  }

  async #execute(
    name: string,
    execute: Handler<Execution>,
    params: JsonObject,
    call: Exchange,
  ): Promise<unknown> {
    const engine = this.#engine;
    const operation = Operation.of(name, params);
    // Through the queue even without a receipt, so that it starts after the calls sent before it.
    const earlier = await this.#queue[operation ? 'write' : 'read'](async (tx) => {
      if (!engine.ready) await engine.checkReady(tx);
      const context = this.#context(tx);
      const read = repeatedAs[name];
      const current = read && (() => read(params as { id: string }, context));
      return (await operation?.earlier(context, current)) ?? operation?.start(context);
    });
    if (earlier) return earlier.result;

    const own = new RuntimeSession(engine, defaultLimits);
    return runExecution(
      engine,
      { queue: own.#queue, dispatch: (...inner) => own.#dispatch(...inner) },
      { name, params, execute, isBuiltIn: engine.isBuiltIn(name), operation, call },
    );
  }
}

function checked(name: string, definition: Method, params: unknown): JsonObject {
  try {
    return validateParams(name, definition, params);
  } catch (error) {
    throw (error instanceof HolonError && explainers[name]?.(params, error)) || error;
  }
}
