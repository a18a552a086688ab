import type { Writable } from 'node:stream';
import type { IdText, Message } from './envelope.ts';
import type { Framing } from './framing/framing.ts';
import { leastBatchBytes, leastReplyBytes } from './reply.ts';

/** Past this much, ready replies are written at once instead of waiting for company. */
const FLUSH_LENGTH = 64 * 1024;
/** Past this much that the peer has not taken, the connection stops making more. */
const CONGESTED_LENGTH = 1024 * 1024;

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

export interface OutboxEvents {
  congested(isCongested: boolean): void;
  broken(): void;
}

/** Sends replies in the order of their requests, detached calls aside, and as many to a write as it can. */
export class Outbox {
  readonly #output: Writable;
  readonly #write: (text: string, done?: (error?: Error | null) => void) => boolean;
  readonly #framing: Framing;
  readonly #maxFrameBytes: number;
  readonly #events: OutboxEvents;
  #frames: ReplyFrame[] = [];
  #first = 0;
  #ready = '';
  #flushScheduled = false;
  #heldBytes = 0;
  #congested = false;
  #broken = false;
  #finished: (() => void) | undefined;

  constructor(output: Writable, framing: Framing, maxFrameBytes: number, events: OutboxEvents) {
    this.#output = output;
    // Bound now, because stdio goes on to send every other writer of stdout to stderr.
    this.#write = output.write.bind(output);
    this.#framing = framing;
    this.#maxFrameBytes = maxFrameBytes;
    this.#events = events;
    output.on('drain', () => this.#setCongested(false));
    output.on('error', () => this.#break());
    output.on('close', () => this.#break());
  }

  /** Whether the peer has left so much unread that no more should be made. */
  get congested(): boolean {
    return this.#congested;
  }

  /** The replies that are held back in batches which still wait for another member. */
  get heldBytes(): number {
    return this.#heldBytes;
  }

  open(messages: readonly Message[], isBatch: boolean): ReplyFrame {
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
      this.#heldBytes += bytes;
    }
    if (!frame.overtaken) this.#advance();
    else if (frame.unanswered === 0) this.#send(frame);
  }

  flush(): void {
    const text = this.#ready;
    this.#ready = '';
    if (text === '' || this.#broken) return;
    const accepted = this.#write(text);
    if (!accepted && this.#output.writableLength > CONGESTED_LENGTH) this.#setCongested(true);
  }

  /** Flushes after the promises that are settling now, which are the other replies of the same group. */
  flushSoon(): void {
    if (this.#ready === '' || this.#flushScheduled) return;
    this.#flushScheduled = true;
    process.nextTick(this.#scheduledFlush);
  }

  /** Resolves once the last reply has been handed to the system, or never can be. */
  finish(): Promise<void> {
    this.flush();
    return new Promise((resolve) => {
      this.#finished = resolve;
      if (this.#broken) resolve();
      // A failed write reports to its callback before the stream's listeners, who have to hear first.
      else this.#write('', (error) => (error ? setImmediate(resolve) : resolve()));
    });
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
    this.#ready += this.#framing.encode(json);
    if (this.#ready.length > FLUSH_LENGTH) this.flush();
  }

  readonly #scheduledFlush = (): void => {
    this.#flushScheduled = false;
    this.flush();
  };

  #joinBatch(frame: ReplyFrame): string | undefined {
    this.#heldBytes -= frame.bytes;
    const replies = frame.replies.filter((reply) => reply !== undefined);
    return replies.length === 0 ? undefined : `[${replies.join(',')}]`;
  }

  #setCongested(congested: boolean): void {
    if (congested === this.#congested) return;
    this.#congested = congested;
    this.#events.congested(congested);
  }

  #break(): void {
    if (this.#broken) return;
    this.#broken = true;
    this.#finished?.();
    this.#events.broken();
    this.#setCongested(false);
  }
}
