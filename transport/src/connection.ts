import { setMaxListeners } from 'node:events';
import {
  type ConnectionLimits,
  type Detached,
  isJsonObject,
  type MethodDefinition,
  type RpcDispatcher,
  RpcError,
  type Session,
  toRpcError,
} from '#rpc';
import type { Channel, Frame } from './channel.ts';
import {
  idText,
  isHttpRequestLine,
  type Message,
  NO_ID,
  notHttp,
  readEnvelope,
  type Request,
} from './envelope.ts';
import { Outbox, type ReplyFrame } from './outbox.ts';
import { PendingRequest } from './pending-request.ts';
import { batchTooLarge, errorReply, fits, leastBatchBytes, replyTooLarge, resultReply } from './reply.ts';

/** How far reading runs ahead of answering: enough to fill a group commit, and a bound on memory. */
const MAX_QUEUED_CALLS = 1024;
const MAX_QUEUED_LENGTH = 8 * 1024 * 1024;
/** What waiting calls may keep in memory: their requests, and the finished replies of their batches. */
const MAX_DETACHED_LENGTH = 8 * 1024 * 1024;

export interface ConnectionOptions {
  readonly limits: ConnectionLimits;
  /** For a peer that anybody could be: the largest message that it may send until its gate has opened. */
  readonly stranger?: { readonly maxFrameBytes: number };
  readonly onError: (cause: unknown) => void;
}

/** What one connection has been sent, and has answered. */
export interface Traffic {
  requests: number;
  responses: number;
  errors: number;
  /** What the channel, the envelope check or the gate refused, by kind. A handler's errors are not among them. */
  readonly refusals: Record<string, number>;
}

/** Decides what one connection may call. A protocol's handshake and its scopes are stated here. */
export interface Gate {
  readonly isOpen: boolean;
  /** The peer has failed to authenticate too often. */
  readonly lockedOut: boolean;
  /** Returns the refusal, if any. */
  check(request: Request, definition: MethodDefinition | undefined): RpcError | undefined;
  /** Runs a method with the effect `connection`, by itself or through `dispatch`. */
  run(request: Request, dispatch: () => Promise<unknown>, connection: Connection): Promise<unknown>;
}

/** The members of one frame, as they are started one by one. */
interface Starting {
  readonly messages: readonly Message[];
  readonly frame: ReplyFrame;
  readonly lengthEach: number;
  next: number;
}

/** The server's loop for one peer: message, envelope, gate, dispatch, reply. Every transport runs this. */
export class Connection {
  readonly traffic: Traffic = { requests: 0, responses: 0, errors: 0, refusals: {} };
  /** Resolves when the connection has ended and every reply is out. */
  readonly done: Promise<void>;
  readonly #options: ConnectionOptions;

  readonly #methods: ReadonlyMap<string, MethodDefinition>;
  readonly #session: Session;
  readonly #gate: Gate;
  readonly #channel: Channel;
  readonly #outbox: Outbox;
  readonly #ending = new AbortController();
  readonly #stopping = new AbortController();
  /** Where `$/cancelRequest` finds its call. That ends the call only once it has detached. */
  readonly #unanswered = new Set<PendingRequest>();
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

  constructor(dispatcher: RpcDispatcher, channel: Channel, gate: Gate, options: ConnectionOptions) {
    this.#options = options;
    this.#methods = dispatcher.protocol.methods;
    this.#session = dispatcher.connect(options.limits);
    this.#gate = gate;
    this.#channel = channel;
    this.#outbox = new Outbox(channel, options.limits.maxFrameBytes);
    setMaxListeners(0, this.#ending.signal);
    this.done = new Promise<void>((resolve) => (this.#finish = resolve)).then(() => channel.drain());
    channel.start({
      readable: () => this.#pump(),
      congested: (congested) => {
        this.#session.setPaused(congested);
        if (!congested) this.#pump();
      },
      broken: () => this.stop(),
    });
  }

  /** Takes no more frames and ends the waits. Resolves once they are answered. */
  async endWaits(): Promise<void> {
    this.#channel.stopReceiving();
    this.#ending.abort();
    if (this.#detached > 0) await new Promise<void>((resolve) => (this.#noneDetached = resolve));
  }

  /** Takes no more frames, answers the calls that have started, and ends. */
  stop(): void {
    this.#stopping.abort();
    this.#channel.stopReceiving();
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
    if (!this.#channel.exhausted || this.#starting) return;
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
    // A batch keeps its replies in memory, so the next frame waits to learn how large they are.
    this.#barrier = alone || (starting.frame.isBatch && this.#starting === undefined);
    this.#queued++;
    this.#queuedLength += exchange.length;
    if (message.fault) this.#refuse(exchange, message.fault);
    else this.#start(exchange, message, definition);
    return true;
  }

  #readFrame(): boolean {
    if (this.#queued >= MAX_QUEUED_CALLS || this.#queuedLength > MAX_QUEUED_LENGTH || this.#channel.congested)
      return false;
    const { limits, stranger } = this.#options;
    const maxBytes = stranger && !this.#gate.isOpen ? stranger.maxFrameBytes : limits.maxFrameBytes;
    const frame = this.#channel.receive(Math.min(maxBytes, limits.maxFrameBytes));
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
      this.#channel.stopReceiving();
      return notHttp();
    }
    const read = readEnvelope(frame);
    return Array.isArray(read) && leastBatchBytes(read) > this.#options.limits.maxFrameBytes
      ? batchTooLarge()
      : read;
  }

  #start(exchange: PendingRequest, request: Request, definition: MethodDefinition | undefined): void {
    const { method, params } = request;
    this.traffic.requests++;
    if (method === '$/cancelRequest' && request.id === undefined) {
      const target = isJsonObject(params) ? idText(params.id) : undefined;
      for (const call of this.#unanswered) if (target !== undefined && call.id === target) call.cancel();
      return this.#settle(exchange, undefined);
    }
    const refusal = this.#gate.check(request, definition);
    if (refusal) return this.#refuse(exchange, refusal);

    this.#unanswered.add(exchange);
    if (exchange.frame.isBatch && definition?.effect === 'read') exchange.skipIfFull();
    try {
      const running =
        definition?.effect === 'connection'
          ? this.#gate.run(request, () => this.#session.dispatch(method, params, exchange), this)
          : this.#session.dispatch(method, params, exchange);
      running.then(
        (result) => this.#succeed(exchange, result, definition),
        (error: unknown) => this.#fail(exchange, error),
      );
    } catch (error) {
      this.#fail(exchange, error);
    }
  }

  readonly #leaveQueue = (exchange: PendingRequest): Omit<Detached, 'cancelled'> => {
    // Refused and not queued: reading has to go on, or the cancel that would make room is never seen.
    const full = this.#detachedLength + this.#outbox.unsentBatchBytes > MAX_DETACHED_LENGTH;
    if (full || this.#detached >= this.#options.limits.maxWaitingCalls) {
      throw new RpcError('busy', `This connection has as much waiting as it may: ${this.#detached} calls.`, {
        fix: 'Cancel one with $/cancelRequest, or open another connection.',
      });
    }
    this.#detached++;
    this.#detachedLength += exchange.length;
    this.#queued--;
    this.#queuedLength -= exchange.length;
    this.#outbox.detach(exchange.frame);
    queueMicrotask(() => this.#pump());
    return { ending: this.#ending.signal, stopping: this.#stopping.signal };
  };

  #refuse(exchange: PendingRequest, refusal: RpcError): void {
    const { refusals } = this.traffic;
    refusals[refusal.kind] = (refusals[refusal.kind] ?? 0) + 1;
    if (this.#gate.lockedOut) this.#channel.stopReceiving();
    this.#fail(exchange, refusal);
  }

  #succeed(exchange: PendingRequest, result: unknown, definition: MethodDefinition | undefined): void {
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
    const error = toRpcError(thrown);
    if (error.kind === 'internal_error') this.#options.onError(error.cause ?? error);
    if (exchange.id === undefined) return this.#settle(exchange, undefined);
    let reply: string;
    try {
      reply = errorReply(exchange.id, error, this.#outbox.room(exchange));
    } catch (unserializable) {
      return this.#fail(exchange, unserializable);
    }
    this.traffic.errors++;
    this.#settle(exchange, reply);
  }

  #settle(exchange: PendingRequest, reply: string | undefined): void {
    if (reply !== undefined) this.traffic.responses++;
    this.#unanswered.delete(exchange);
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
