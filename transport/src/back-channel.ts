import {
  cancelled,
  type ClientLink,
  connectionLost,
  defaultCancel,
  faultIn,
  generalErrors,
  type JsonObject,
  type MethodDefinition,
  mustFit,
  OutgoingCalls,
  type PeerCallOptions,
  quote,
  RpcError,
  type RpcProtocol,
  settleJson,
  type UntypedPeer,
} from '#rpc';
import { Authentication } from './authentication.ts';
import type { Channel } from './channel.ts';
import type { IdText } from './envelope.ts';
import { type StreamRoute, StreamSender } from './stream-sender.ts';

/** A client that never answers can make the server keep this many calls. */
const MAX_PENDING_CALLS = 1024;
/** Notifications cannot wait for a client, so one that leaves this much unread is dropped. */
const MAX_UNSENT_LENGTH = 32 * 1024 * 1024;

/** What a server sends of its own accord: calls, notifications and the items of streams. */
export class BackChannel implements ClientLink {
  readonly peer: UntypedPeer = {
    call: this.#call.bind(this),
    notify: (method, params) => this.prepareNotification(method, params)(),
  };
  readonly #streams = new Set<StreamSender>();
  readonly #protocol: RpcProtocol;
  readonly #auth: Authentication;
  readonly #calls: OutgoingCalls;
  readonly #route: StreamRoute;
  #hasInputEnded = false;
  #stopped: RpcError | undefined;

  constructor(
    protocol: RpcProtocol,
    auth: Authentication,
    channel: Channel,
    route: Omit<StreamRoute, 'isCongested'>,
  ) {
    this.#protocol = protocol;
    this.#auth = auth;
    this.#route = { ...route, isCongested: () => channel.congested };
    const { errors = generalErrors, cancel = defaultCancel } = protocol;
    const send = (message: string): void => {
      // Items that were yielded before this go out before it, as far as their credit allows.
      this.resume();
      if (channel.unsentLength > MAX_UNSENT_LENGTH) channel.abort();
      else if (!this.#stopped) route.send(message);
    };
    this.#calls = new OutgoingCalls({ send, errors, cancel, maxPending: MAX_PENDING_CALLS });
    this.#calls.maxFrameBytes = route.maxFrameBytes;
  }

  get isAuthenticated(): boolean {
    return this.#auth.isAuthenticated;
  }

  get identity(): unknown {
    return this.#auth.grant?.identity;
  }

  receive(reply: JsonObject): void {
    this.#calls.receiveReply(settleJson(reply) as JsonObject);
  }

  openStream(id: IdText | undefined, credit: number | undefined): StreamSender {
    if (id === undefined) throw new RpcError('invalid_request', 'A stream needs a request with an id.');
    if (!this.isAuthenticated) throw stranger();
    const stream = new StreamSender(id, credit, this.#route);
    if (this.#hasInputEnded) stream.endInput();
    if (this.#stopped) stream.stop(this.#stopped);
    this.#streams.add(stream);
    return stream;
  }

  closeStream(stream: StreamSender): void {
    stream.stop(cancelled());
    this.#streams.delete(stream);
  }

  resume(): void {
    for (const stream of this.#streams) stream.resume();
  }

  /** The client can still be told things, but can answer and grant nothing more. */
  endInput(): void {
    if (this.#hasInputEnded) return;
    this.#hasInputEnded = true;
    this.#calls.end(connectionLost('The client has gone.'));
    for (const stream of this.#streams) stream.endInput();
  }

  stop(): void {
    this.endInput();
    if (this.#stopped) return;
    this.#stopped = connectionLost('The connection is closing.');
    for (const stream of this.#streams) stream.stop(this.#stopped);
  }

  async #call(method: string, params?: unknown, options?: PeerCallOptions): Promise<unknown> {
    const definition = this.#definitionOf(method, params, false);
    if (!this.isAuthenticated) throw stranger();
    const result = await this.#calls.call(method, params, options);
    const fault = faultIn(definition.result, result);
    if (fault)
      throw new RpcError('invalid_result', `The client’s result for ${quote(method)} is wrong: ${fault}.`);
    return result;
  }

  prepareNotification(method: string, params: unknown): () => void {
    this.#definitionOf(method, params, true);
    return this.isAuthenticated ? this.#calls.prepareNotification(method, params) : () => {};
  }

  #definitionOf(method: string, params: unknown, isNotification: boolean): MethodDefinition {
    const definition = this.#protocol.clientMethods?.get(method);
    if (definition === undefined || (definition.isNotification ?? false) !== isNotification)
      throw new TypeError(`clientMethods has no ${isNotification ? 'notification' : 'method'} "${method}".`);
    if (this.#protocol.validatesResults)
      mustFit(definition.params, params ?? {}, `The params for "${method}"`);
    return definition;
  }
}

function stranger(): RpcError {
  return new RpcError(
    'remote_auth_required',
    'A client that has not authenticated is sent nothing but replies.',
  );
}
