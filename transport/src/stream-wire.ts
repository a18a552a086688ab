import type { Readable, Writable } from 'node:stream';
import { frameBytesRange, RpcError, type Wire } from '#rpc';
import type { Framing } from './framing/framing.ts';

/** A longer burst goes out in parts, so that the server works on one while the client makes the next. */
const HEAD_START_LENGTH = 8 * 1024;

/** A client's byte streams: those of a child process, a socket or this process. */
export interface Streams extends Pick<Wire, 'opened' | 'closed'> {
  readonly input: Readable;
  readonly output: Writable;
  /** Called after the output has ended. `patient` gives the server time to answer and leave by itself. */
  release(patient: boolean): void;
}

/** The messages of one tick share a write, which lets the server commit them together. */
export class StreamWire implements Wire {
  readonly opened: Promise<unknown>;
  readonly closed: Promise<RpcError>;
  hasEnded = false;
  readonly #streams: Streams;
  readonly #framing: Framing;
  #unwritten = '';

  constructor(streams: Streams, framing: Framing, onMessage: (message: string) => void) {
    ({ opened: this.opened, closed: this.closed } = streams);
    this.#streams = streams;
    this.#framing = framing;
    const decoder = framing.decoder();
    function deliver(): void {
      for (let frame; (frame = decoder.next(frameBytesRange.max)) !== undefined; )
        if (typeof frame === 'string') onMessage(frame);
    }
    const onEnd = (): void => {
      decoder.end();
      deliver();
      this.end(true);
    };
    streams.input.on('data', (chunk: Buffer) => (decoder.push(chunk), deliver()));
    streams.input
      .once('end', onEnd)
      .once('close', onEnd)
      .on('error', () => {});
    // A server that has stopped reading may still have replies on the way.
    streams.output.on('error', () => {});
  }

  get unsentLength(): number {
    return this.#streams.output.writableLength;
  }

  send(message: string): void {
    if (this.#unwritten === '') process.nextTick(this.#flush);
    this.#unwritten += this.#framing.encode(message);
    if (this.#unwritten.length >= HEAD_START_LENGTH) this.#flush();
  }

  end(patient: boolean): void {
    if (this.hasEnded && patient) return;
    this.#flush();
    this.hasEnded = true;
    this.#streams.output.end();
    this.#streams.release(patient);
  }

  readonly #flush = (): void => {
    const [text, { output }] = [this.#unwritten, this.#streams];
    this.#unwritten = '';
    if (text !== '' && output.writable) output.write(text);
  };
}
