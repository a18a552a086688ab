import type { Channel } from './channel.ts';
import { type Incoming, isHttpRequestLine, NO_ID, notHttp, readEnvelope } from './envelope.ts';
import { batchTooLarge, leastBatchBytes } from './reply.ts';

/** How far a connection that cannot start a call reads on, in search of replies, cancels and credits. */
const MAX_PARKED_FRAMES = 1024;
const MAX_PARKED_LENGTH = 8 * 1024 * 1024;

/** What one frame had in it. */
export interface Arrival {
  readonly messages: readonly Incoming[];
  readonly isBatch: boolean;
  readonly length: number;
}

export interface InboxOptions {
  readonly maxFrameBytes: number;
  readonly takesReplies: boolean;
  /** A web page can make a browser post to a port, and the body must never be taken for requests. */
  readonly refusesHttp: boolean;
}

/** Reads a channel's frames into messages. */
export class Inbox {
  readonly #channel: Channel;
  readonly #options: InboxOptions;
  #parked: Arrival[] = [];
  #parkedLength = 0;

  constructor(channel: Channel, options: InboxOptions) {
    this.#channel = channel;
    this.#options = options;
  }

  /** No message will ever come again. */
  get exhausted(): boolean {
    return this.#channel.exhausted && this.#parked.length === 0;
  }

  next(maxBytes: number): Arrival | undefined {
    const parked = this.#parked.shift();
    if (parked) this.#parkedLength -= parked.length;
    return parked ?? this.#read(maxBytes);
  }

  /** Offers `take` the messages that are not due yet. Those that it leaves keep their order. */
  lookAhead(take: (message: Incoming) => boolean): void {
    while (this.#parked.length < MAX_PARKED_FRAMES && this.#parkedLength < MAX_PARKED_LENGTH) {
      const arrival = this.#read(this.#options.maxFrameBytes);
      if (arrival === undefined) return;
      if (!arrival.isBatch && take(arrival.messages[0] as Incoming)) continue;
      this.#parked.push(arrival);
      this.#parkedLength += arrival.length;
    }
  }

  close(): void {
    this.#parked = [];
    this.#channel.stopReceiving();
  }

  #read(maxBytes: number): Arrival | undefined {
    const frame = this.#channel.receive(maxBytes);
    if (frame === undefined) return undefined;
    if (typeof frame !== 'string')
      return { messages: [{ id: NO_ID, fault: frame }], isBatch: false, length: 0 };
    const read = this.#parse(frame);
    const isBatch = Array.isArray(read);
    return { messages: isBatch ? read : [read], isBatch, length: frame.length };
  }

  #parse(frame: string): Incoming | Incoming[] {
    const { refusesHttp, takesReplies, maxFrameBytes } = this.#options;
    if (refusesHttp && isHttpRequestLine(frame)) {
      this.close();
      return notHttp();
    }
    const read = readEnvelope(frame, takesReplies);
    return Array.isArray(read) && leastBatchBytes(read) > maxFrameBytes ? batchTooLarge() : read;
  }
}
