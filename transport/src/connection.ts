import { setMaxListeners } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import {
  completeHandshake,
  type Counters,
  type Detached,
  type Dispatcher,
  type Handshake,
  HolonError,
  isJsonObject,
  type JsonObject,
  type Limits,
  type Method,
  type Protocol,
  type RemoteScope,
  type Session,
  toHolonError,
  type TransportStatus,
  validateParams,
} from '#protocol';
import { countRefusal, zeroCounters } from './counters.ts';
import {
  idText,
  isHttpRequestLine,
  type Message,
  NO_ID,
  notHttp,
  type Request,
  readEnvelope,
} from './envelope.ts';
import { PendingRequest } from './pending-request.ts';
import type { Frame, Framing } from './framing/framing.ts';
import { Gate } from './gate.ts';
import { Inbox } from './inbox.ts';
import { Outbox, type ReplyFrame } from './outbox.ts';
import { batchTooLarge, errorReply, fits, leastBatchBytes, replyTooLarge, resultReply } from './reply.ts';
import type { BearerToken } from './token.ts';

/** How far reading runs ahead of answering: enough to fill a group commit, and a bound on memory. */
const MAX_QUEUED_CALLS = 1024;
const MAX_QUEUED_LENGTH = 8 * 1024 * 1024;
/** What waiting calls may keep in memory: their requests, and the finished replies of their batches. */
const MAX_DETACHED_LENGTH = 8 * 1024 * 1024;

export interface ConnectionOptions {
  readonly input: Readable;
  readonly output: Writable;
  readonly kind: TransportStatus['kind'];
  readonly framing: Framing;
  readonly limits: Limits;
  readonly token?: BearerToken;
  readonly remoteScope?: RemoteScope;
  /** For a peer that anybody could be: what it is allowed until it has authenticated. */
  readonly stranger?: { readonly maxFrameBytes: number; readonly maxAuthFailures: number };
  readonly onError: (cause: unknown) => void;
}

/** The members of one frame, as they are started one by one. */
interface Starting {
  readonly messages: readonly Message[];
  readonly frame: ReplyFrame;
  readonly lengthEach: number;
  next: number;
}

/** The server's loop for one peer: frame, envelope, gate, dispatch, reply. Every transport runs this. */
export class Connection {
  readonly counters: Counters = zeroCounters();
  /** Resolves when the connection has ended and every reply is out. */
  readonly done: Promise<void>;
  readonly #options: ConnectionOptions;
  readonly #protocol: Protocol;
  readonly #methods: ReadonlyMap<string, Method>;
  readonly #session: Session;
  readonly #gate: Gate;
  readonly #inbox: Inbox;
  readonly #outbox: Outbox;
  readonly #ending = new AbortController();
  readonly #stopping = new AbortController();
  /** The calls that are or may become detached, which are all that `$/cancelRequest` can end. */
  readonly #cancellable = new Set<PendingRequest>();
  #starting: Starting | undefined;
  #queued = 0;
  #queuedLength = 0;
  #detached = 0;
  #detachedLength = 0;
  /** Nothing more starts until the queue is empty. */
  #barrier = false;
  #pumping = false;
  #noneDetached: (() => void) | undefined;
  #finish: (() => void) | undefined;

  constructor(dispatcher: Dispatcher, options: ConnectionOptions) {
    const { input, output, framing, limits } = options;
    this.#options = options;
    this.#protocol = dispatcher.protocol;
    this.#methods = dispatcher.protocol.methods;
    this.#session = dispatcher.connect(limits);
    this.#gate = new Gate(options.token, options.stranger?.maxAuthFailures, options.remoteScope);
    setMaxListeners(0, this.#ending.signal);
    this.#outbox = new Outbox(output, framing, limits.maxFrameBytes, {
      congested: (congested) => {
        this.#session.setPaused(congested);
        if (!congested) this.#pump();
      },
      broken: () => this.stop(),
    });
    this.#inbox = new Inbox(input, framing.decoder(), () => this.#pump());
    this.done = new Promise<void>((resolve) => (this.#finish = resolve)).then(() => this.#outbox.finish());
  }

  get initialized(): boolean {
    return this.#gate.initialized;
  }

  /** Takes no more frames, answers the calls that have started, and ends. */
  stop(): void {
    this.#stopping.abort();
    this.#inbox.close();
    this.#pump();
  }

  #pump(): void {
    if (this.#pumping) return;
    this.#pumping = true;
    while (this.#step());
    this.#pumping = false;
    if (this.#queued > 0) return this.#outbox.flushSoon();
    // With detached calls, more replies may be on the point of settling.
    if (this.#detached > 0) this.#outbox.flushSoon();
    else this.#outbox.flush();
    if (!this.#inbox.exhausted || this.#starting) return;
    // Only now, so that a wait sees the writes that were sent behind it.
    this.#ending.abort();
    if (this.#detached === 0) this.#finish?.();
  }

  /** Starts one message, or reads one frame. Returns whether it could. */
  #step(): boolean {
    if (this.#barrier && this.#queued > 0) return false;
    this.#barrier = false;
    const starting = this.#starting;
    if (starting === undefined) return this.#readFrame();

    const message = starting.messages[starting.next] as Message;
    const definition = message.fault ? undefined : this.#methods.get(message.method);
    // These change or report the state that other calls pass through, so they run alone.
    const alone = definition?.effect === 'connection';
    if (alone && this.#queued > 0) return false;
    const exchange = new PendingRequest(
      message.id,
      starting.frame,
      starting.next++,
      starting.lengthEach,
      this.#leaveQueue,
    );
    if (starting.next === starting.messages.length) this.#starting = undefined;
    // A batch holds its replies in memory, so the next frame waits to learn how large they are.
    this.#barrier = alone || (starting.frame.isBatch && this.#starting === undefined);
    this.#queued++;
    this.#queuedLength += exchange.length;
    if (message.fault) this.#refuse(exchange, message.fault);
    else this.#start(exchange, message, definition);
    return true;
  }

  #readFrame(): boolean {
    if (this.#queued >= MAX_QUEUED_CALLS || this.#queuedLength > MAX_QUEUED_LENGTH || this.#outbox.congested)
      return false;
    const { limits, stranger } = this.#options;
    const maxBytes = stranger && !this.initialized ? stranger.maxFrameBytes : limits.maxFrameBytes;
    const frame = this.#inbox.next(Math.min(maxBytes, limits.maxFrameBytes));
    if (frame === undefined) return false;
    const read = this.#read(frame);
    const messages = Array.isArray(read) ? read : [read];
    this.#starting = {
      messages,
      frame: this.#outbox.open(messages, Array.isArray(read)),
      lengthEach: typeof frame === 'string' ? Math.ceil(frame.length / messages.length) : 0,
      next: 0,
    };
    return true;
  }

  #read(frame: Frame): Message | Message[] {
    if (typeof frame !== 'string') return { id: NO_ID, fault: frame };
    if (this.#options.stranger && isHttpRequestLine(frame)) {
      // A web page can make a browser post here, and the body must never be taken for requests.
      this.#inbox.close();
      return notHttp();
    }
    const read = readEnvelope(frame);
    return Array.isArray(read) && leastBatchBytes(read) > this.#options.limits.maxFrameBytes
      ? batchTooLarge()
      : read;
  }

  #start(exchange: PendingRequest, request: Request, definition: Method | undefined): void {
    const { method, params } = request;
    this.counters.requests++;
    if (method === '$/cancelRequest' && request.id === undefined) {
      const target = isJsonObject(params) ? idText(params.id) : undefined;
      for (const call of this.#cancellable) if (target !== undefined && call.id === target) call.cancel();
      return this.#settle(exchange, undefined);
    }
    const refusal = this.#gate.check(method, definition, params);
    if (refusal) return this.#refuse(exchange, refusal);

    if (definition?.effect === 'execute' || (params as JsonObject).waitMs) this.#cancellable.add(exchange);
    if (exchange.frame.isBatch && definition?.effect === 'read') exchange.skipIfFull();
    try {
      const running =
        definition?.effect === 'connection'
          ? this.#runConnectionMethod(exchange, request, definition)
          : this.#session.dispatch(method, params, exchange);
      running.then(
        (result) => this.#succeed(exchange, result, definition),
        (error: unknown) => this.#fail(exchange, error),
      );
    } catch (error) {
      this.#fail(exchange, error);
    }
  }

  async #runConnectionMethod(
    exchange: PendingRequest,
    { method, params }: Request,
    definition: Method,
  ): Promise<unknown> {
    if (!method.startsWith('transport/')) {
      const result = await this.#session.dispatch(method, params, exchange);
      if (method === 'runtime/initialize') this.#gate.open(params as JsonObject);
      if (this.#gate.status.clientKind === 'remote') this.counters.remoteSessionsAccepted = 1;
      const { remoteScope } = this.#options;
      return method === 'runtime/initialize'
        ? completeHandshake(result as Handshake, params as JsonObject, this.#protocol, remoteScope)
        : result;
    }
    validateParams(method, definition, params);
    if (method === 'transport/status') {
      const counters = { ...this.counters, requests: this.counters.requests - 1 };
      return { kind: this.#options.kind, ...this.#gate.status, counters };
    }
    this.#inbox.close();
    this.#ending.abort();
    // Last, because a client that has this reply may stop reading.
    if (this.#detached > 0) await new Promise<void>((resolve) => (this.#noneDetached = resolve));
    return {};
  }

  readonly #leaveQueue = (exchange: PendingRequest): Omit<Detached, 'cancelled'> => {
    // Refused and not held up: reading has to go on, or the cancel that would make room is never seen.
    const full = this.#detachedLength + this.#outbox.heldBytes > MAX_DETACHED_LENGTH;
    if (full || this.#detached >= this.#options.limits.maxWaitingCalls) {
      throw new HolonError(
        'busy',
        `This connection has as much waiting as it may: ${this.#detached} calls.`,
        {
          fix: 'Cancel one with $/cancelRequest, or open another connection.',
        },
      );
    }
    this.#detached++;
    this.#detachedLength += exchange.length;
    this.#queued--;
    this.#queuedLength -= exchange.length;
    this.#outbox.detach(exchange.frame);
    queueMicrotask(() => this.#pump());
    return { ending: this.#ending.signal, stopping: this.#stopping.signal };
  };

  #refuse(exchange: PendingRequest, refusal: HolonError): void {
    countRefusal(this.counters, refusal.kind);
    if (this.#gate.lockedOut) this.#inbox.close();
    this.#fail(exchange, refusal);
  }

  #succeed(exchange: PendingRequest, result: unknown, definition: Method | undefined): void {
    if (exchange.id === undefined) return this.#settle(exchange, undefined);
    let reply: string;
    try {
      reply = resultReply(exchange.id, result);
    } catch (error) {
      return this.#fail(exchange, error);
    }
    // The handshake is how a client learns the limit, so it is answered however small that is.
    const exempt =
      definition?.beforeInitialize === 'always' && !exchange.frame.isBatch && exchange.id.length < 64;
    if (exempt || fits(reply, this.#outbox.room(exchange))) return this.#settle(exchange, reply);
    exchange.frame.wastedBytes += reply.length;
    this.#fail(exchange, replyTooLarge(exchange.frame.isBatch));
  }

  #fail(exchange: PendingRequest, thrown: unknown): void {
    const error = toHolonError(thrown);
    if (error.kind === 'internal_error') this.#options.onError(error.cause ?? error);
    if (exchange.id === undefined) return this.#settle(exchange, undefined);
    let reply: string;
    try {
      reply = errorReply(exchange.id, error, this.#outbox.room(exchange));
    } catch (unserializable) {
      return this.#fail(exchange, unserializable);
    }
    this.counters.errors++;
    this.#settle(exchange, reply);
  }

  #settle(exchange: PendingRequest, reply: string | undefined): void {
    if (reply !== undefined) this.counters.responses++;
    if (this.#cancellable.size > 0) this.#cancellable.delete(exchange);
    if (exchange.detached) {
      this.#detachedLength -= exchange.length;
      if (--this.#detached === 0) this.#noneDetached?.();
    } else {
      this.#queued--;
      this.#queuedLength -= exchange.length;
    }
    this.#outbox.answer(exchange, reply);
    this.#pump();
  }
}
