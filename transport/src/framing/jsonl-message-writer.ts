import type { Writable } from 'node:stream';
import { AbstractMessageWriter, type Message, type MessageWriter } from 'vscode-jsonrpc/node';
import { stringifyJson } from '#rpc';
import { jsonl } from '../framing/jsonl.ts';

/** A longer burst goes out in parts, so that the server works on one while the client makes the next. */
const HEAD_START_LENGTH = 8 * 1024;

/**
 * A vscode-jsonrpc writer of one JSON value per line. Messages of one tick share a write, which lets
 * the server commit them together. A failed write fires `onError`.
 */
export class JsonlMessageWriter extends AbstractMessageWriter implements MessageWriter {
  readonly #output: Writable;
  #pending = '';

  constructor(output: Writable) {
    super();
    this.#output = output;
    output.on('error', (error) => this.fireError(error)).on('close', () => this.fireClose());
  }

  async write(message: Message): Promise<void> {
    if (this.#pending === '') process.nextTick(() => this.#flush());
    this.#pending += jsonl.encode(stringifyJson(message));
    if (this.#pending.length >= HEAD_START_LENGTH) this.#flush();
  }

  end(): void {
    this.#flush();
    this.#output.end();
  }

  #flush(): void {
    if (this.#pending !== '' && this.#output.writable) this.#output.write(this.#pending);
    this.#pending = '';
  }
}
