import { HolonError } from '#protocol';

/** A frame's text, or the reason that it has none. */
export type Frame = string | HolonError;

/**
 * Frames are pulled one at a time, not pushed, so that the limit can change between two frames of
 * one chunk and a connection under pressure can stop in the middle of it.
 */
export interface FrameDecoder {
  push(chunk: Buffer): void;
  /** No more bytes will come, so whatever is left counts as the last frame. */
  end(): void;
  /** Nothing means that more bytes are needed. */
  next(maxBytes: number): Frame | undefined;
}

export interface Framing {
  decoder(): FrameDecoder;
  encode(json: string): string;
}

export function frameTooLarge(maxBytes: number): HolonError {
  return new HolonError('frame_too_large', `The frame is over the limit of ${maxBytes} bytes.`, {
    details: { maxFrameBytes: maxBytes },
  });
}
