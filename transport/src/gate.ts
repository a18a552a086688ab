import { type MethodDefinition, RpcError } from '#rpc';
import { Authentication } from './authentication.ts';
import type { Request } from './envelope.ts';

/** What one connection has been sent, and has answered. */
export interface Traffic {
  requests: number;
  responses: number;
  errors: number;
  /** What the channel, the envelope check or the gate refused, by kind. A handler's errors are not among them. */
  readonly refusals: Record<string, number>;
}

/** What a gate may ask of its connection. */
export interface Gated {
  readonly traffic: Traffic;
  /** Counts a refusal, and returns it. */
  readonly refuse: (error: RpcError) => RpcError;
  /** Takes no more frames and ends the waits. Resolves once they are answered. */
  readonly endWaits: () => Promise<void>;
}

/** Decides what one connection may call. A protocol's handshake is stated here. */
export interface Gate {
  readonly auth: Authentication;
  readonly isOpen: boolean;
  /** Whether a request changes or reports the state that others pass through. It then runs alone, through `run`. */
  handles(method: string, definition: MethodDefinition | undefined): boolean;
  /** Returns the refusal, if any. */
  check(request: Request, definition: MethodDefinition | undefined): RpcError | undefined;
  run(request: Request, dispatch: (params: unknown) => Promise<unknown>, connection: Gated): Promise<unknown>;
}
