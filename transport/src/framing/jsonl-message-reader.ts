import type { Readable } from 'node:stream';
import { AbstractMessageReader, type DataCallback, type Disposable } from 'vscode-jsonrpc/node';
import { frameBytesRange } from '#rpc';
import { jsonl } from '../framing/jsonl.ts';

/** A vscode-jsonrpc reader of one JSON value per line. A bad line fires `onError`, and reading goes on. */
export class JsonlMessageReader extends AbstractMessageReader {
  readonly #input: Readable;

  constructor(input: Readable) {
    super();
    this.#input = input;
  }

  listen(callback: DataCallback): Disposable {
    const input = this.#input;
    const decoder = jsonl.decoder();
    const deliver = (): void => {
      for (let frame; (frame = decoder.next(frameBytesRange.max)) !== undefined; ) {
        try {
          if (typeof frame !== 'string') throw frame;
          const parsed: unknown = JSON.parse(frame);
          for (const message of Array.isArray(parsed) ? parsed : [parsed]) {
            if (message?.jsonrpc !== '2.0') throw new Error('A line holds JSON that is not JSON-RPC 2.0.');
            callback(message);
          }
        } catch (error) {
          this.fireError(error);
        }
      }
    };
    const onData = (chunk: Buffer | string): void => {
      decoder.push(typeof chunk === 'string' ? Buffer.from(chunk) : chunk);
      deliver();
    };
    const onEnd = (): void => {
      stop();
      decoder.end();
      deliver();
      this.fireClose();
    };
    const stop = (): void => void input.off('data', onData).off('end', onEnd).off('close', onEnd);
    input.on('data', onData).on('end', onEnd).on('close', onEnd);
    input.on('error', (error) => this.fireError(error));
    return { dispose: stop };
  }
}
