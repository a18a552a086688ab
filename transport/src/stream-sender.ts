import { connectionLost, escapeLineBreaks, type ItemSink, RpcError } from '#rpc';
import type { IdText } from './envelope.ts';
import { fits } from './reply.ts';

/** Items share a `$/stream` message up to this length. */
const MESSAGE_LENGTH = 32 * 1024;
/** A generator that never waits lets the event loop turn after this long. */
const SLICE_MS = 5;

export interface StreamRoute {
  readonly maxFrameBytes: number;
  readonly isCongested: () => boolean;
  readonly send: (message: string) => void;
}

/** The server's end of one stream. It keeps one message's worth of items, and then pauses the generator. */
export class StreamSender implements ItemSink {
  /** How many more messages the consumer has asked for. Unset, it has set no limit. */
  credit: number | undefined;
  readonly #start: string;
  readonly #route: StreamRoute;
  readonly #maxItemBytes: number;
  readonly #messageLength: number;
  #items = '';
  #flush: NodeJS.Immediate | undefined;
  #sliceEndsAt = performance.now() + SLICE_MS;
  #noMoreCredit = false;
  #stopped: RpcError | undefined;
  #wake = (): void => {};

  constructor(id: IdText, credit: number | undefined, route: StreamRoute) {
    this.credit = credit;
    this.#start = `{"jsonrpc":"2.0","method":"$/stream","params":{"id":${id},"items":[`;
    this.#route = route;
    this.#maxItemBytes = route.maxFrameBytes - Buffer.byteLength(this.#start) - ']}}'.length;
    // An escaped line break is the most that one character can become.
    this.#messageLength = Math.min(MESSAGE_LENGTH, this.#maxItemBytes / 6);
  }

  push(item: unknown): Promise<void> | undefined {
    if (this.#stopped) throw this.#stopped;
    const json = JSON.stringify(item) ?? 'null';
    if (json.length > this.#messageLength && !fits(escapeLineBreaks(json), this.#maxItemBytes))
      throw new RpcError('frame_too_large', 'An item of the stream does not fit in a frame.', {
        fix: 'Yield smaller items.',
      });
    if (this.#items !== '' && this.#items.length + json.length > this.#messageLength)
      return this.drain().then(() => this.#add(json));
    return this.#add(json);
  }

  async drain(): Promise<void> {
    for (this.resume(); this.#items !== ''; ) {
      if (this.#noMoreCredit && this.credit === 0)
        this.stop(connectionLost('The input ended while the stream waited for credit.'));
      else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    if (this.#stopped) throw this.#stopped;
  }

  /** Sends the items that wait, if the consumer and the channel have room. */
  readonly resume = (): void => {
    if (this.#items === '' || this.credit === 0 || this.#route.isCongested()) return;
    if (this.credit !== undefined) this.credit--;
    const items = this.#take();
    this.#route.send(`${this.#start}${escapeLineBreaks(items)}]}}`);
  };

  endInput(): void {
    this.#noMoreCredit = true;
    this.#wake();
  }

  stop(why: RpcError): void {
    this.#stopped ??= why;
    this.#take();
  }

  #add(json: string): Promise<void> | undefined {
    if (this.#stopped) throw this.#stopped;
    if (this.#items === '') this.#flush = setImmediate(this.resume);
    this.#items += this.#items === '' ? json : `,${json}`;
    if (performance.now() < this.#sliceEndsAt) return undefined;
    return new Promise<void>((turned) => setImmediate(turned)).then(() => {
      this.#sliceEndsAt = performance.now() + SLICE_MS;
    });
  }

  #take(): string {
    const items = this.#items;
    this.#items = '';
    clearImmediate(this.#flush);
    this.#wake();
    return items;
  }
}
