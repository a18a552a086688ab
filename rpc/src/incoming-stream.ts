import { cancelled, RpcError } from './errors.ts';
import type { ItemStream } from './peer.ts';

/** How many `$/stream` messages a server may be ahead of the consumer. */
export const STREAM_WINDOW = 8;
/** What a server that ignores credits may send ahead, before the stream is given up. */
const MAX_BUFFERED_LENGTH = 8 * 1024 * 1024;

interface Control {
  grant(messages: number): unknown;
  cancel(error: RpcError): void;
}

/** The consumer's end of a stream. It asks for more only as its items are taken. */
export class IncomingStream implements ItemStream<unknown, unknown> {
  readonly result: Promise<unknown>;
  readonly #control: Control;
  readonly #messages: { readonly items: unknown[]; readonly length: number }[] = [];
  #bufferedLength = 0;
  #items: unknown[] = [];
  #next = 0;
  #taken = 0;
  #hasEnded = false;
  /** The consumer has seen the end, or has left. */
  #isClosed = false;
  #changed: Promise<void> | undefined;
  #onChange = (): void => {};
  #settle = (_outcome: unknown): void => {};

  constructor(control: Control) {
    this.#control = control;
    this.result = new Promise((resolve) => (this.#settle = resolve));
    // The loop throws the same error, and most consumers never look here.
    this.result.catch(() => {});
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<unknown, unknown>> {
    if (this.#next < this.#items.length)
      return Promise.resolve({ done: false, value: this.#items[this.#next++] });
    const message = this.#messages.shift();
    if (message) {
      this.#bufferedLength -= message.length;
      this.#items = message.items;
      this.#next = 0;
      if (++this.#taken % (STREAM_WINDOW / 2) === 0) this.#control.grant(STREAM_WINDOW / 2);
      return this.next();
    }
    if (this.#isClosed) return Promise.resolve({ done: true, value: undefined });
    if (!this.#hasEnded)
      return (this.#changed ??= new Promise((resolve) => (this.#onChange = resolve))).then(() => this.next());
    this.#isClosed = true;
    return this.result.then((value) => ({ done: true, value }));
  }

  async return(value?: unknown): Promise<IteratorResult<unknown, unknown>> {
    this.#isClosed = true;
    this.discard();
    this.#control.cancel(cancelled());
    return { done: true, value };
  }

  push(items: unknown[], length: number): void {
    if (items.length === 0) return;
    this.#messages.push({ items, length });
    if ((this.#bufferedLength += length) > MAX_BUFFERED_LENGTH && this.#messages.length > STREAM_WINDOW)
      this.#control.cancel(
        new RpcError('busy', 'The server sends items faster than they are taken, and ignores $/credit.'),
      );
    this.#wake();
  }

  discard(): void {
    this.#messages.length = this.#bufferedLength = 0;
    this.#items = [];
  }

  readonly finish = (result: unknown): void => {
    this.#hasEnded = true;
    this.#settle(result);
    this.#wake();
  };

  readonly fail = (error: RpcError): void => this.finish(Promise.reject(error));

  #wake(): void {
    this.#changed = undefined;
    this.#onChange();
  }
}
