/** What a transport and a dispatcher know of each other. */
import type { ConnectionLimits } from './limits.ts';
import type { RpcProtocol } from './protocol.ts';

/** What a transport serves. It knows the methods and their handlers, and nothing of frames or tokens. */
export interface RpcDispatcher<Protocol = RpcProtocol, Limits = ConnectionLimits> {
  readonly protocol: Protocol;
  /** Called once for each connection. */
  connect(limits: Limits): Session;
}

export interface Session {
  /**
   * Validates and runs one call, and may change `params` in place. Calls take effect in the order in
   * which they were dispatched. It may fail at once or later; anything but an `RpcError` is a bug.
   */
  dispatch(name: string, params: unknown, exchange: Exchange): Promise<unknown>;
  /** While paused, the session starts no further calls: their replies would have nowhere to go. */
  setPaused(paused: boolean): void;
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
}

export interface Detached {
  /** The caller no longer wants the result. */
  readonly cancelled: AbortSignal;
  /** The connection is ending: a wait should answer now with what it has. */
  readonly ending: AbortSignal;
  /** The process is stopping, or the peer has gone: work that has begun may finish, and no more may start. */
  readonly stopping: AbortSignal;
}
