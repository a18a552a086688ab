import type { Frame } from '../channel.ts';

/** Cuts a stream of bytes into messages. */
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
