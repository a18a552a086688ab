/** What a transport and a dispatcher know of each other. */
import type { ConnectionLimits } from './limits.ts';
import type { UntypedPeer } from './peer.ts';
import type { RpcProtocol } from './protocol.ts';
import type { Awaitable } from './until-cancelled.ts';

/** What a transport serves. It knows the methods and their handlers, and nothing of frames or tokens. */
export interface RpcDispatcher<Protocol = RpcProtocol, Limits = ConnectionLimits> {
  readonly protocol: Protocol;
  /** Called once for each connection. */
  connect(limits: Limits, client?: ClientLink): Session;
}

/** A connection's way back to its client. */
export interface ClientLink {
  readonly peer: UntypedPeer;
  /** It has presented a token, or needs none. Until then it is sent nothing but replies. */
  readonly isAuthenticated: boolean;
  readonly identity: unknown;
  /** Checks and encodes a notification now, and returns the function that sends it. */
  prepareNotification(method: string, params: unknown): () => void;
}

/** Where a stream's items go. Either function throws once nobody will take them. */
export interface ItemSink {
  /** If it returns a promise, the next item has to wait for that. */
  push(item: unknown): Promise<void> | undefined;
  /** Resolves once every item has been sent. */
  drain(): Promise<void>;
}

export interface Session {
  /**
   * Validates and runs one call, and may change `params` in place. Calls take effect in the order in
   * which they were dispatched. It may fail at once or later; anything but an `RpcError` is a bug.
   */
  dispatch(name: string, params: unknown, exchange: Exchange): Promise<unknown>;
  /** While paused, the session starts no further calls: their replies would have nowhere to go. */
  setPaused(paused: boolean): void;
  /** Called when the client has authenticated and made its handshake. */
  open?(): void;
  /** Called once, when the connection has ended. */
  close?(): Awaitable<void>;
}

/** One request as its transport keeps it, until it is answered. */
export interface Exchange {
  /**
   * Takes a call that is about to wait or execute out of its connection's queue, so that later
   * requests are answered meanwhile. Throws `busy` when the connection has too many of those.
   */
  detach(): Detached;
  /** To be called just before the handler. It throws if the call only reads, and its reply has nowhere to go. */
  readonly checkWanted?: () => void;
  /** Aborts when the caller cancels or the connection ends, whether or not the call has detached. */
  readonly signal?: AbortSignal;
  openStream?(): ItemSink;
  /** For what a handler throws after its call has been answered. */
  reportLate?(thrown: unknown): void;
}

export interface Detached {
  /** The caller no longer wants the result. */
  readonly cancelled: AbortSignal;
  /** The connection is ending: a wait should answer now with what it has. */
  readonly ending: AbortSignal;
  /** The process is stopping, or the peer has gone: work that has begun may finish, and no more may start. */
  readonly stopping: AbortSignal;
}
