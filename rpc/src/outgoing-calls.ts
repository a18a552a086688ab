/** The calls that one end of a connection has made and not had answered. A client and a server each have one. */
import { errorFromPeer } from './error-from-peer.ts';
import { cancelled, type ErrorTable, invalidParam, quote, RpcError, toRpcError } from './errors.ts';
import { IncomingStream, STREAM_WINDOW } from './incoming-stream.ts';
import { bytesIfOver, stringifyJson } from './json-text.ts';
import { copyParams, isJsonObject, type JsonObject, settleJson } from './json-value.ts';
import { connectionLimits } from './limits.ts';
import type { PeerCallOptions } from './peer.ts';
import { type CancelNotification, methodNotFound } from './protocol.ts';

export interface OutgoingOptions {
  readonly send: (message: string) => void;
  readonly errors: ErrorTable;
  readonly cancel: CancelNotification;
  /** More calls than this at once get `busy`. */
  readonly maxPending: number;
  /** A call whose signal aborts waits for the peer's answer, and so learns whether it took effect. */
  readonly awaitsCancelled?: boolean;
  /** Every error that a call ends with goes through this. */
  readonly toError?: (error: unknown) => RpcError;
}

interface Pending {
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: RpcError) => void;
  stream?: IncomingStream;
  stopWatching?: () => void;
}

/** The longest that a timer can be set for. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export class OutgoingCalls {
  /** A larger message could only be refused without its id, and its call would never hear of it. */
  maxFrameBytes = connectionLimits.maxFrameBytes;
  readonly #options: OutgoingOptions;
  readonly #pending = new Map<unknown, Pending>();
  readonly #onNonePending: (() => void)[] = [];
  #lastId = 0;
  #lastMethod = { name: '', json: '""' };
  #ended: RpcError | undefined;

  constructor(options: OutgoingOptions) {
    this.#options = options;
  }

  call(method: string, params: unknown, options?: PeerCallOptions): Promise<unknown> {
    return new Promise((resolve, reject) =>
      this.#start(++this.#lastId, method, params, { resolve, reject }, options),
    );
  }

  stream(method: string, params: unknown, options?: PeerCallOptions): IncomingStream {
    const id = ++this.#lastId;
    const stream = new IncomingStream({
      grant: (messages) => this.#pending.has(id) && this.notify('$/credit', { id, messages }),
      cancel: (error) => this.#cancel(id, error),
    });
    this.#start(id, method, params, { resolve: stream.finish, reject: stream.fail, stream }, options);
    return stream;
  }

  notify(method: string, params: unknown): void {
    this.prepareNotification(method, params)();
  }

  prepareNotification(method: string, params: unknown): () => void {
    const message = this.#encode('', method, params);
    return () => this.#options.send(message);
  }

  /** A reply to no pending call, such as a second one, is dropped. */
  receiveReply({ id, result = null, error }: JsonObject): void {
    const pending = this.#take(id);
    if (error === undefined || error === null) pending?.resolve(result);
    else this.#fail(pending, errorFromPeer(error, this.#options.errors));
  }

  /** `length` is that of the whole message. */
  receiveItems({ id, items }: JsonObject, length: number): void {
    if (Array.isArray(items)) this.#pending.get(id)?.stream?.push(items, length);
  }

  /** Resolves once no call is pending, or after this long. */
  async answered(withinMs: number): Promise<void> {
    if (this.#pending.size === 0) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    await new Promise<void>((resolve) => {
      this.#onNonePending.push(resolve);
      timer = setTimeout(resolve, withinMs);
    });
    clearTimeout(timer);
  }

  cancelStreams(): void {
    for (const [id, { stream }] of this.#pending) if (stream) this.#cancel(id, cancelled());
  }

  /** No reply can come any more. */
  end(error: RpcError): void {
    this.#ended ??= error;
    for (const id of this.#pending.keys()) this.#fail(this.#take(id), error);
  }

  #start(
    id: number,
    method: string,
    params: unknown,
    pending: Pending,
    options: PeerCallOptions | undefined,
  ): void {
    const { send, maxPending } = this.#options;
    try {
      if (options?.signal?.aborted) throw cancelled();
      const message = this.#encode(`"id":${id},`, method, params);
      if (this.#ended) throw this.#ended;
      if (this.#pending.size >= maxPending)
        throw new RpcError('busy', `The peer has left ${maxPending} calls unanswered.`);
      if (options) pending.stopWatching = this.#watch(id, method, options, pending.stream);
      this.#pending.set(id, pending);
      // Before the request, so that the server knows from the first item on that this stream has a limit.
      if (pending.stream) this.notify('$/credit', { id, messages: STREAM_WINDOW });
      send(message);
    } catch (error) {
      this.#fail(pending, error);
    }
  }

  #fail(pending: Pending | undefined, error: unknown): void {
    pending?.reject((this.#options.toError ?? toRpcError)(error));
  }

  #watch(
    id: number,
    method: string,
    { signal, timeoutMs }: PeerCallOptions,
    stream: IncomingStream | undefined,
  ): () => void {
    if (timeoutMs !== undefined && !(timeoutMs > 0))
      throw invalidParam('/timeoutMs', 'must be a number above 0');
    const onAbort = (): void => {
      stream?.discard();
      this.#cancel(id, this.#options.awaitsCancelled ? undefined : cancelled());
    };
    const onTimeout = (): void =>
      this.#cancel(id, new RpcError('timed_out', `${quote(method)} was not answered in ${timeoutMs} ms.`));
    const timer =
      timeoutMs === undefined ? undefined : setTimeout(onTimeout, Math.min(timeoutMs, MAX_TIMEOUT_MS));
    signal?.addEventListener('abort', onAbort);
    return () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
    };
  }

  /** With an error, the call ends now and its reply will be dropped. */
  #cancel(id: unknown, error: RpcError | undefined): void {
    const { method, idField = 'id' } = this.#options.cancel;
    if (this.#pending.has(id)) this.notify(method, { [idField]: id });
    if (error) this.#fail(this.#take(id), error);
  }

  /** Remembered, since even the shortest text costs a fifth of a whole request to encode. */
  #quoted(method: string): string {
    if (this.#lastMethod.name !== method) this.#lastMethod = { name: method, json: stringifyJson(method) };
    return this.#lastMethod.json;
  }

  #take(id: unknown): Pending | undefined {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    pending?.stopWatching?.();
    if (this.#onNonePending.length > 0 && this.#pending.size === 0)
      for (const tell of this.#onNonePending.splice(0)) tell();
    return pending;
  }

  #encode(idMember: string, method: string, given: unknown): string {
    if (typeof method !== 'string') throw methodNotFound(String(method), this.#options.errors);
    const params = settleJson(copyParams(given));
    if (!isJsonObject(params)) throw invalidParam('', 'must be an object');
    const message = `{"jsonrpc":"2.0",${idMember}"method":${this.#quoted(method)},"params":${stringifyJson(params)}}`;
    const { maxFrameBytes } = this;
    const bytes = bytesIfOver(message, maxFrameBytes);
    if (bytes === undefined) return message;
    throw new RpcError('frame_too_large', `The request has ${bytes} bytes; the limit is ${maxFrameBytes}.`, {
      details: { maxFrameBytes },
    });
  }
}
