/** A client's end of one connection: its calls, and the server's calls of its handlers. */
import { ClientHandlers, type HandlersOptions } from './client-handlers.ts';
import { errorFromPeer } from './error-from-peer.ts';
import { connectionLost, RpcError } from './errors.ts';
import { isJsonObject } from './json-value.ts';
import { OutgoingCalls, type OutgoingOptions } from './outgoing-calls.ts';

/** Whatever carries a client's messages: a child process, a socket, a WebSocket or a pair of streams. */
export interface Wire {
  readonly opened: Promise<unknown>;
  /** Resolves once nothing of it is left open, with the error for calls that went unanswered. */
  readonly closed: Promise<RpcError>;
  readonly hasEnded: boolean;
  /** Ending it stops the replies too, as on a WebSocket. */
  readonly endsBothWays?: true;
  /** Of what has been sent, and not taken by the server yet. */
  readonly unsentLength: number;
  send(message: string): void;
  /** `patient` gives the server time to answer and leave by itself. */
  end(patient: boolean): void;
}

export type Dial = (onMessage: (message: string) => void) => Wire;

export type ClientConnectionOptions = HandlersOptions &
  Pick<OutgoingOptions, 'cancel' | 'awaitsCancelled' | 'toError'>;

/** How long a socket that is closing waits for its replies. */
export const CLOSE_WAIT_MS = 5000;
/** Past this, a server that calls and does not read the replies is given up. */
const MAX_UNSENT_LENGTH = 32 * 1024 * 1024;

export class ClientConnection {
  readonly calls: OutgoingCalls;
  readonly wire: Wire;
  readonly #options: ClientConnectionOptions;
  readonly #handlers: ClientHandlers;
  #fault: RpcError | undefined;

  constructor(dial: Dial, options: ClientConnectionOptions) {
    this.#options = options;
    this.#handlers = new ClientHandlers(options, {
      maxFrameBytes: () => this.calls.maxFrameBytes,
      reply: (message) => this.#reply(message),
    });
    this.wire = dial((text) => this.#receive(text));
    this.calls = new OutgoingCalls({
      ...options,
      maxPending: Infinity,
      send: (message) => this.wire.send(message),
    });
    void this.wire.closed.then((why) => this.#end(why));
  }

  /** Ends the server's input. It answers the calls that it has, and leaves. */
  async close(): Promise<void> {
    this.calls.cancelStreams();
    if (this.wire.endsBothWays) await this.calls.answered(CLOSE_WAIT_MS);
    this.wire.end(true);
    await this.wire.closed;
  }

  abandon(fault: RpcError): void {
    this.#end(fault);
    this.wire.end(false);
  }

  /** Why it ended. */
  get closed(): Promise<RpcError> {
    return this.wire.closed.then((why) => this.#fault ?? why);
  }

  #end(why: RpcError): void {
    this.calls.end((this.#fault ??= why));
    this.#handlers.abortAll(this.#fault);
  }

  #receive(text: string): void {
    let parsed: unknown;
    try {
      parsed = JSON.parse(text);
    } catch {
      // Such as a log line that a server has printed between its messages.
      return;
    }
    if (!Array.isArray(parsed)) return this.#handle(parsed, text.length);
    for (const message of parsed) this.#handle(message, text.length / parsed.length);
  }

  #handle(message: unknown, length: number): void {
    if (!isJsonObject(message) || message.jsonrpc !== '2.0' || this.#fault) return;
    const { id, method } = message;
    if (typeof method !== 'string') {
      if (id !== null) return this.calls.receiveReply(message);
      // Nobody can tell which call is left hanging.
      const { message: why } = errorFromPeer(message.error, this.#options.errors);
      return this.abandon(connectionLost(`The server refused a message without naming its call. ${why}`));
    }
    const params = isJsonObject(message.params) ? message.params : {};
    const { method: cancel, idField = 'id' } = this.#options.cancel;
    if (method === '$/stream') this.calls.receiveItems(params, length);
    else if (method === cancel) this.#handlers.cancel(params[idField]);
    else if (!this.#handlers.isSwamped) void this.#handlers.run(id, method, params, length);
    else this.abandon(connectionLost('The server sends messages faster than the client’s handlers end.'));
  }

  #reply(message: string): void {
    if (this.wire.unsentLength <= MAX_UNSENT_LENGTH) this.wire.send(message);
    else this.abandon(connectionLost('The server makes calls and does not read the replies.'));
  }
}
