import type { Channel } from './channel.ts';
import type { IdText, Incoming } from './envelope.ts';
import { leastBatchBytes, leastReplyBytes } from './reply.ts';

/** The frame that answers one frame: a single reply, or those of a batch. */
export class ReplyFrame {
  readonly isBatch: boolean;
  /** By member. Notifications leave holes. */
  readonly replies: (string | undefined)[] = [];
  unanswered: number;
  /** Of the unanswered, those that have left the queue to wait or execute. */
  detached = 0;
  /** A batch's replies so far. */
  bytes = 0;
  /** What a batch keeps free, so that each unanswered member can at least get a short error. */
  reserved = 0;
  /** The size of a batch's results that were made and did not fit. */
  wastedBytes = 0;
  overtaken = false;

  constructor(members: number, isBatch: boolean) {
    this.unanswered = members;
    this.isBatch = isBatch;
  }
}

/** A reply that is due, and where it goes. */
export interface Owed {
  readonly frame: ReplyFrame;
  readonly member: number;
  readonly id: IdText | undefined;
  readonly detached: boolean;
}

/** Sends replies in the order of their requests, detached calls aside. */
export class Outbox {
  readonly #channel: Channel;
  readonly #maxFrameBytes: number;
  #frames: ReplyFrame[] = [];
  #first = 0;
  #hasUnflushed = false;
  #flushScheduled = false;
  #unsentBatchBytes = 0;

  constructor(channel: Channel, maxFrameBytes: number) {
    this.#channel = channel;
    this.#maxFrameBytes = maxFrameBytes;
  }

  /** The size of the replies in batches that still wait for another member. */
  get unsentBatchBytes(): number {
    return this.#unsentBatchBytes;
  }

  open(messages: readonly Incoming[], isBatch: boolean): ReplyFrame {
    const frame = new ReplyFrame(messages.length, isBatch);
    if (isBatch) frame.reserved = leastBatchBytes(messages);
    this.#frames.push(frame);
    return frame;
  }

  /** The bytes that this call's reply may take. */
  room({ frame, id }: Owed): number {
    if (!frame.isBatch) return this.#maxFrameBytes;
    return this.#maxFrameBytes - frame.bytes - frame.reserved + leastReplyBytes(id) - 1;
  }

  detach(frame: ReplyFrame): void {
    frame.detached++;
    this.#advance();
  }

  answer({ frame, member, id, detached }: Owed, reply: string | undefined): void {
    frame.replies[member] = reply;
    frame.unanswered--;
    if (detached) frame.detached--;
    if (frame.isBatch && reply !== undefined) {
      const bytes = Buffer.byteLength(reply) + 1;
      frame.bytes += bytes;
      frame.reserved -= leastReplyBytes(id);
      this.#unsentBatchBytes += bytes;
    }
    if (!frame.overtaken) this.#advance();
    else if (frame.unanswered === 0) this.#send(frame);
  }

  /** For a message that answers nothing, and so has no place in the order of the replies. */
  send(message: string): void {
    this.#hasUnflushed = true;
    this.#channel.send(message);
    this.flushSoon();
  }

  flush(): void {
    this.#hasUnflushed = false;
    this.#channel.flush();
  }

  /** Flushes after the promises that are settling now, which are the other replies of the same group. */
  flushSoon(): void {
    if (!this.#hasUnflushed || this.#flushScheduled) return;
    this.#flushScheduled = true;
    process.nextTick(this.#scheduledFlush);
  }

  #advance(): void {
    for (let frame = this.#frames[this.#first]; frame; frame = this.#frames[this.#first]) {
      if (frame.unanswered > frame.detached) break;
      this.#first++;
      if (frame.unanswered === 0) this.#send(frame);
      else frame.overtaken = true;
    }
    // Dropped in bulk, since `shift` on a long array moves all the rest each time.
    if (this.#first === this.#frames.length || this.#first >= 1024) {
      this.#frames = this.#frames.slice(this.#first);
      this.#first = 0;
    }
  }

  #send(frame: ReplyFrame): void {
    const json = frame.isBatch ? this.#joinBatch(frame) : frame.replies[0];
    frame.replies.length = 0;
    if (json === undefined) return;
    this.#hasUnflushed = true;
    this.#channel.send(json);
  }

  readonly #scheduledFlush = (): void => {
    this.#flushScheduled = false;
    this.flush();
  };

  #joinBatch(frame: ReplyFrame): string | undefined {
    this.#unsentBatchBytes -= frame.bytes;
    const replies = frame.replies.filter((reply) => reply !== undefined);
    return replies.length === 0 ? undefined : `[${replies.join(',')}]`;
  }
}
