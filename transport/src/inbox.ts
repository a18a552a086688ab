import type { Readable } from 'node:stream';
import type { Frame, FrameDecoder } from './framing/framing.ts';

/** Hands out a stream's frames on demand, and stops reading the stream while none is asked for. */
export class Inbox {
  readonly #input: Readable;
  readonly #decoder: FrameDecoder;
  #starved = true;
  #ended = false;
  #closed = false;

  constructor(input: Readable, decoder: FrameDecoder, arrived: () => void) {
    this.#input = input;
    this.#decoder = decoder;
    const end = (): void => {
      this.#ended = true;
      decoder.end();
      arrived();
    };
    input.on('data', (chunk: Buffer | string) => {
      if (this.#closed) return;
      decoder.push(typeof chunk === 'string' ? Buffer.from(chunk) : chunk);
      this.#starved = false;
      arrived();
      if (!this.#starved && !this.#closed) input.pause();
    });
    input.once('end', end).once('close', end).on('error', end).resume();
  }

  /** No frame will ever come again. */
  get exhausted(): boolean {
    return this.#closed;
  }

  next(maxBytes: number): Frame | undefined {
    if (this.#closed) return undefined;
    const frame = this.#decoder.next(maxBytes);
    if (frame !== undefined) return frame;
    if (this.#ended) this.#closed = true;
    else if (!this.#starved && this.#input.isPaused()) this.#input.resume();
    this.#starved = true;
    return undefined;
  }

  /** Later input is read and dropped: closing a socket with unread bytes would reset it, and lose replies. */
  close(): void {
    this.#closed = true;
    this.#input.resume();
  }
}
