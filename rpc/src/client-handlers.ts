import { type ErrorMaker, errorMaker } from './contract.ts';
import { cancelled, type ErrorTable, quote, RpcError, toRpcError } from './errors.ts';
import { bytesIfOver, stringifyJson } from './json-text.ts';
import type { JsonObject } from './json-value.ts';
import { isThenable } from './until-cancelled.ts';

export interface ClientHandlerContext<Errors = object> {
  /** Aborts when the server cancels its call, or the connection ends. */
  readonly signal: AbortSignal;
  readonly error: ErrorMaker<Errors>;
}

export interface HandlersOptions {
  readonly handlers: object;
  readonly errors: ErrorTable;
  /** Gets what a handler threw, unless that was an error of the protocol. */
  readonly onError: (cause: unknown) => void;
}

interface ReplyRoute {
  maxFrameBytes(): number;
  reply(message: string): void;
}

const MAX_CALLS = 1024;
/** A client cannot stop reading to slow its server down, since a handler may be waiting for a reply. */
const MAX_RUNNING_LENGTH = 32 * 1024 * 1024;
/** What a running handler is taken to hold beside its params. */
const HANDLER_LENGTH = 1024;
const ENVELOPE_BYTES = 128;

/** Runs a client's handlers for its server's calls and notifications. They start in order, and do not wait for each other. */
export class ClientHandlers {
  readonly #options: HandlersOptions;
  readonly #route: ReplyRoute;
  readonly #error: ReturnType<typeof errorMaker>;
  /** Those that have returned a promise, by their controllers. */
  readonly #calls = new Map<AbortController, unknown>();
  readonly #notifications = new Set<AbortController>();
  #runningLength = 0;

  constructor(options: HandlersOptions, route: ReplyRoute) {
    this.#options = options;
    this.#route = route;
    this.#error = errorMaker(options.errors);
  }

  get isSwamped(): boolean {
    return this.#runningLength > MAX_RUNNING_LENGTH;
  }

  cancel(id: unknown): void {
    for (const [controller, own] of this.#calls) if (own === id) controller.abort(cancelled());
  }

  abortAll(why: RpcError): void {
    for (const controller of [...this.#calls.keys(), ...this.#notifications]) controller.abort(why);
  }

  /** A notification has no `id`. `length` is that of the message. */
  async run(id: unknown, method: string, params: JsonObject, length: number): Promise<void> {
    const { handlers, onError } = this.#options;
    const handler: unknown = method in Object.prototype ? undefined : Reflect.get(handlers, method);
    if (typeof handler !== 'function' && id === undefined) return;
    const controller = new AbortController();
    let outcome: string;
    try {
      if (typeof handler !== 'function')
        throw new RpcError('method_not_found', `The client has no handler for ${quote(method)}.`, {
          fix: 'Give the client one.',
        });
      if (id !== undefined && this.#calls.size >= MAX_CALLS)
        throw new RpcError('busy', `The client is busy with ${MAX_CALLS} calls.`);
      const context = {
        // A signal is costly to make, and many handlers never look at it.
        get signal(): AbortSignal {
          return controller.signal;
        },
        error: this.#error,
      };
      let result: unknown = handler.call(handlers, params, context);
      if (isThenable(result))
        result = await this.#whileRunning(result, id, controller, length + HANDLER_LENGTH);
      if (id === undefined) return;
      outcome = `"result":${stringifyJson(result)}`;
      if (bytesIfOver(outcome, this.#route.maxFrameBytes() - ENVELOPE_BYTES))
        throw new RpcError('frame_too_large', 'The client’s result does not fit in a frame.');
    } catch (thrown) {
      const error = controller.signal.aborted ? cancelled() : toRpcError(thrown);
      if (error.kind === 'internal_error' || (id === undefined && error.kind !== 'cancelled'))
        onError(error.cause ?? error);
      outcome = `"error":${this.#encode(error)}`;
    }
    if (id !== undefined) this.#route.reply(`{"jsonrpc":"2.0","id":${stringifyJson(id)},${outcome}}`);
  }

  /** Its details may have no JSON form. */
  #encode(error: RpcError): string {
    try {
      return stringifyJson(error);
    } catch (cause) {
      this.#options.onError(cause);
      return stringifyJson(toRpcError(cause));
    }
  }

  async #whileRunning(
    running: PromiseLike<unknown>,
    id: unknown,
    controller: AbortController,
    length: number,
  ): Promise<unknown> {
    if (id === undefined) this.#notifications.add(controller);
    else this.#calls.set(controller, id);
    this.#runningLength += length;
    try {
      return await running;
    } finally {
      this.#runningLength -= length;
      this.#notifications.delete(controller);
      this.#calls.delete(controller);
    }
  }
}
