import type { Readable, Writable } from 'node:stream';
import { type Channel, type ChannelEvents, CONGESTED_LENGTH, type Frame } from './channel.ts';
import type { FrameDecoder, Framing } from './framing/framing.ts';

/** Past this much, messages are written at once instead of waiting for others. */
const FLUSH_LENGTH = 64 * 1024;

/** Messages over a pair of byte streams, as many to a write as it can. */
export class StreamChannel implements Channel {
  exhausted = false;
  congested = false;
  readonly #input: Readable;
  readonly #output: Writable;
  readonly #write: (text: string, done?: (error?: Error | null) => void) => boolean;
  readonly #framing: Framing;
  readonly #decoder: FrameDecoder;
  #events: ChannelEvents | undefined;
  #needsBytes = true;
  #inputEnded = false;
  #unwritten = '';
  #broken = false;
  #drained: (() => void) | undefined;

  constructor(input: Readable, output: Writable, framing: Framing) {
    this.#input = input;
    this.#output = output;
    // Bound now, because stdio goes on to send every other writer of stdout to stderr.
    this.#write = output.write.bind(output);
    this.#framing = framing;
    this.#decoder = framing.decoder();
  }

  get unsentLength(): number {
    return this.#output.writableLength;
  }

  start(events: ChannelEvents): void {
    this.#events = events;
    const onBroken = (): void => this.#break();
    this.#output
      .on('drain', () => this.#setCongested(false))
      .on('error', onBroken)
      .on('close', onBroken);
    const onEnd = (): void => {
      this.#inputEnded = true;
      this.#decoder.end();
      events.readable();
    };
    this.#input.on('data', (chunk: Buffer | string) => {
      if (this.exhausted) return;
      this.#decoder.push(typeof chunk === 'string' ? Buffer.from(chunk) : chunk);
      this.#needsBytes = false;
      events.readable();
      if (!this.#needsBytes && !this.exhausted) this.#input.pause();
    });
    this.#input.once('end', onEnd).once('close', onEnd).on('error', onEnd).resume();
  }

  receive(maxBytes: number): Frame | undefined {
    if (this.exhausted) return undefined;
    const frame = this.#decoder.next(maxBytes);
    if (frame !== undefined) return frame;
    if (this.#inputEnded) this.exhausted = true;
    else if (!this.#needsBytes && this.#input.isPaused()) this.#input.resume();
    this.#needsBytes = true;
    return undefined;
  }

  stopReceiving(): void {
    this.exhausted = true;
    this.#input.resume();
  }

  send(message: string): void {
    this.#unwritten += this.#framing.encode(message);
    if (this.#unwritten.length > FLUSH_LENGTH) this.flush();
  }

  flush(): void {
    const text = this.#unwritten;
    this.#unwritten = '';
    if (text === '' || this.#broken) return;
    if (!this.#write(text) && this.#output.writableLength > CONGESTED_LENGTH) this.#setCongested(true);
  }

  drain(): Promise<void> {
    this.flush();
    return new Promise((resolve) => {
      this.#drained = resolve;
      if (this.#broken) resolve();
      // A failed write reports to its callback before the stream's listeners, who have to hear first.
      else this.#write('', (error) => (error ? setImmediate(resolve) : resolve()));
    });
  }

  end(): void {
    this.#output.end();
  }

  abort(): void {
    this.#output.destroy();
    this.#break();
  }

  #setCongested(congested: boolean): void {
    if (congested !== this.congested) this.#events?.congested((this.congested = congested));
  }

  #break(): void {
    if (this.#broken) return;
    this.#broken = true;
    this.#drained?.();
    this.#events?.broken();
    this.#setCongested(false);
  }
}
