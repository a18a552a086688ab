import { connectionLimits, type Detached, type Exchange } from '#rpc';
import type { IdText } from './envelope.ts';
import type { ReplyFrame } from './outbox.ts';
import { batchIsFull } from './reply.ts';

/** A small reply may still fit behind one that did not, so a batch goes on until it has wasted this much. */
const MAX_WASTED_BYTES = 2 * connectionLimits.maxFrameBytes;

/** One request, from the moment it starts until it is answered. */
export class PendingRequest implements Exchange {
  readonly id: IdText | undefined;
  readonly frame: ReplyFrame;
  readonly member: number;
  /** Its share of the input that is kept in memory. */
  readonly length: number;
  checkWanted: (() => void) | undefined;
  readonly #leaveQueue: (exchange: PendingRequest) => Omit<Detached, 'cancelled'>;
  /** Made on demand: most calls never wait, and making one costs more than a read does. */
  #cancellation: AbortController | undefined;
  #signals: Detached | undefined;

  constructor(
    id: IdText | undefined,
    frame: ReplyFrame,
    member: number,
    length: number,
    leaveQueue: (exchange: PendingRequest) => Omit<Detached, 'cancelled'>,
  ) {
    this.id = id;
    this.frame = frame;
    this.member = member;
    this.length = length;
    this.#leaveQueue = leaveQueue;
  }

  get detached(): boolean {
    return this.#signals !== undefined;
  }

  detach(): Detached {
    return (this.#signals ??= {
      ...this.#leaveQueue(this),
      cancelled: (this.#cancellation ??= new AbortController()).signal,
    });
  }

  /** For a read in a batch, which need not run once the batch's reply is full. */
  skipIfFull(): void {
    this.checkWanted = () => {
      if (this.frame.wastedBytes > MAX_WASTED_BYTES) throw batchIsFull();
    };
  }

  cancel(): void {
    (this.#cancellation ??= new AbortController()).abort();
  }
}
