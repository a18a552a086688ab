import type { WebSocket } from 'ws';
import { type Channel, type ChannelEvents, CONGESTED_LENGTH, type Frame } from './channel.ts';
import { decodeFrame } from './framing/byte-reader.ts';

/** The close codes of a peer that is done, or whose page has gone. */
const ORDERLY = [1000, 1001, 1005];

/** One WebSocket message for each JSON-RPC message, in either direction. */
export class WebSocketChannel implements Channel {
  exhausted = false;
  congested = false;
  hasOutputEnded = false;
  readonly #socket: WebSocket;
  readonly #received: Buffer[] = [];
  #events: ChannelEvents | undefined;
  #lastSent: Promise<void> = Promise.resolve();

  constructor(socket: WebSocket) {
    this.#socket = socket;
  }

  get unsentLength(): number {
    return this.#socket.bufferedAmount;
  }

  start(events: ChannelEvents): void {
    this.#events = events;
    this.#socket.on('message', (message: Buffer) => {
      if (this.exhausted) return;
      this.#received.push(message);
      events.readable();
      if (this.#received.length > 0) this.#socket.pause();
    });
    // After an error the library closes the socket itself, with a code that says why.
    this.#socket
      .on('error', () => {})
      .once('close', (code) => {
        if (!ORDERLY.includes(code)) return events.broken();
        this.hasOutputEnded = true;
        events.readable();
      });
  }

  receive(maxBytes: number): Frame | undefined {
    for (let message; (message = this.#received.shift()); ) {
      const frame = decodeFrame(message, 0, message.length, maxBytes);
      if (typeof frame !== 'string' || /\S/.test(frame)) return frame;
    }
    if (this.hasOutputEnded) this.exhausted = true;
    else if (this.#socket.isPaused) this.#socket.resume();
    return undefined;
  }

  stopReceiving(): void {
    this.exhausted = true;
    this.#received.length = 0;
    this.#socket.resume();
  }

  send(message: string): void {
    if (this.hasOutputEnded) return;
    const sent = new Promise<void>((resolve) => this.#socket.send(message, () => resolve()));
    this.#lastSent = sent;
    if (this.#socket.bufferedAmount > CONGESTED_LENGTH) this.#setCongested(true);
    if (this.congested) void sent.then(() => this.#setCongested(this.#lastSent !== sent));
  }

  flush(): void {}

  drain(): Promise<void> {
    return this.#lastSent;
  }

  end(): void {
    this.#socket.close(1001);
  }

  abort(): void {
    this.#socket.terminate();
  }

  #setCongested(congested: boolean): void {
    if (congested !== this.congested) this.#events?.congested((this.congested = congested));
  }
}
