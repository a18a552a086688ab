import { RpcError } from '#rpc';

/** A message's text, or the reason that it has none. */
export type Frame = string | RpcError;

/** Past this much that the peer has not taken, a channel is congested. */
export const CONGESTED_LENGTH = 1024 * 1024;

export interface ChannelEvents {
  /** A message has arrived, or the input has ended. */
  readable(): void;
  congested(isCongested: boolean): void;
  /** Nothing can be sent any more. */
  broken(): void;
}

/**
 * Carries whole messages in both directions. They are pulled one at a time, so that the limit can change
 * between two of them, and a channel stops reading from its peer while none is asked for.
 */
export interface Channel {
  /** No message will ever come again. */
  readonly exhausted: boolean;
  /** The peer has closed, but what it sent before that is still to be handled. */
  readonly hasOutputEnded?: boolean;
  /** The peer has left so much unread that no more should be made. */
  readonly congested: boolean;
  /** Of what has been sent, and not taken by the peer yet. */
  readonly unsentLength: number;
  start(events: ChannelEvents): void;
  /** Nothing means that no message is waiting. */
  receive(maxBytes: number): Frame | undefined;
  /** Later input is read and dropped: closing a socket with unread bytes would reset it, and lose replies. */
  stopReceiving(): void;
  /** The message may wait for others until `flush`. */
  send(message: string): void;
  flush(): void;
  /** Resolves once every message has been handed to the system, or never can be. */
  drain(): Promise<void>;
  /** Tells the peer that nothing more will come. */
  end(): void;
  /** Drops the peer, with whatever it has not read. */
  abort(): void;
}

export function frameTooLarge(maxBytes: number): RpcError {
  return new RpcError('frame_too_large', `The frame is over the limit of ${maxBytes} bytes.`, {
    details: { maxFrameBytes: maxBytes },
  });
}
