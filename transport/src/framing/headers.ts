import { RpcError } from '#rpc';
import { type Frame, frameTooLarge } from '../channel.ts';
import { ByteReader } from './byte-reader.ts';
import type { FrameDecoder, Framing } from './framing.ts';

const HEADER = /^([\w-]+):(.*)$/;
/** After a body that was longer than announced, the next header has the rest of it in front. */
const LENGTH_AT_END = /content-length:[ \t]*(\d{1,15})[ \t]*$/i;

class HeaderDecoder extends ByteReader implements FrameDecoder {
  #state: 'between' | 'headers' | 'body' = 'between';
  #length: number | undefined;

  next(maxBytes: number): Frame | undefined {
    while (this.#state !== 'body') {
      const line = this.line(maxBytes);
      if (line === undefined) return this.#cutShort();
      if (typeof line !== 'string') return line;
      const fault = line === '' ? this.#endHeaders(maxBytes) : this.#readHeader(line);
      if (fault) return fault;
    }
    const body = this.bytes(this.#length ?? 0);
    if (body === undefined) return this.#cutShort();
    this.#reset();
    return body;
  }

  #readHeader(line: string): RpcError | undefined {
    const wellFormed = HEADER.test(line);
    const another = wellFormed && !/^content-length:/i.test(line);
    const length = another ? undefined : LENGTH_AT_END.exec(line.slice(-64))?.[1];
    if (length !== undefined) this.#length = Number(length);
    if (length !== undefined || wellFormed) this.#state = 'headers';
    return wellFormed ? undefined : malformed('Expected a Content-Length header.');
  }

  #endHeaders(maxBytes: number): RpcError | undefined {
    const length = this.#length;
    if (this.#state === 'between') return undefined;
    if (length !== undefined && length <= maxBytes) {
      this.#state = 'body';
      return undefined;
    }
    this.#reset();
    if (length === undefined) return malformed('The headers have no usable Content-Length.');
    this.discard(length);
    return frameTooLarge(maxBytes);
  }

  #cutShort(): RpcError | undefined {
    if (!this.ended || this.#state === 'between') return undefined;
    this.#reset();
    this.dropPartial();
    return malformed('The input ended inside a frame.');
  }

  #reset(): void {
    this.#state = 'between';
    this.#length = undefined;
  }
}

function malformed(message: string): RpcError {
  return new RpcError('parse_error', message, {
    fix: 'Send "Content-Length: BYTES\\r\\n\\r\\n" before each frame, or drop --framing headers to send lines.',
  });
}

/** The Language Server Protocol's framing, which stock vscode-jsonrpc clients speak. */
export const headers: Framing = {
  decoder: () => new HeaderDecoder(),
  encode: (json) => `Content-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`,
};
