import { isUtf8 } from 'node:buffer';
import { RpcError } from '#rpc';
import { type Frame, frameTooLarge } from '../channel.ts';

const LF = 0x0a;
const CR = 0x0d;
const BOM = Buffer.from('\ufeff');
const EMPTY = Buffer.alloc(0);

/** Cuts a stream into lines or counted runs. Each byte is searched once and copied at most twice over. */
export class ByteReader {
  readonly #chunks: Buffer[] = [];
  /** Where the unread part of the first chunk begins. */
  #offset = 0;
  /** The start of a frame that spans chunks. One growing buffer, since chunks may be a byte each. */
  #partial: Buffer = EMPTY;
  #partialBytes = 0;
  #discardingLine = false;
  #discardingBytes = 0;
  #ended = false;

  get ended(): boolean {
    return this.#ended;
  }

  push(chunk: Buffer): void {
    if (chunk.length > 0) this.#chunks.push(chunk);
  }

  end(): void {
    this.#ended = true;
  }

  /** Without its line ending or a leading BOM, neither of which counts towards the limit. */
  line(maxBytes: number): Frame | undefined {
    for (let chunk = this.#chunk(); chunk !== undefined; chunk = this.#chunk()) {
      const start = this.#offset;
      const newline = chunk.indexOf(LF, start);
      const end = newline === -1 ? chunk.length : newline;
      this.#advance(chunk, newline === -1 ? end : end + 1);
      if (this.#discardingLine) {
        this.#discardingLine = newline === -1;
        continue;
      }
      if (newline !== -1 && this.#partialBytes === 0) return decodeFrame(chunk, start, end, maxBytes);

      // Only as much as it takes to show that the line is too long.
      this.#keep(chunk, start, Math.min(end, start + maxBytes + BOM.length + 2));
      if (newline !== -1) return this.#partialLine(maxBytes);
      const from = afterBom(this.#partial, 0, this.#partialBytes);
      if (beforeCr(this.#partial, from, this.#partialBytes) - from > maxBytes) {
        this.#discardingLine = true;
        return this.#partialLine(maxBytes);
      }
    }
    return this.#ended && this.#partialBytes > 0 ? this.#partialLine(maxBytes) : undefined;
  }

  bytes(count: number): Frame | undefined {
    while (this.#partialBytes < count) {
      const chunk = this.#chunk();
      if (chunk === undefined) return undefined;
      const end = Math.min(chunk.length, this.#offset + count - this.#partialBytes);
      this.#keep(chunk, this.#offset, end);
      this.#advance(chunk, end);
    }
    return this.#partialLine(count);
  }

  /** Drops the next bytes as they arrive, without keeping them. */
  discard(count: number): void {
    this.#discardingBytes = count;
  }

  dropPartial(): void {
    this.#partial = EMPTY;
    this.#partialBytes = 0;
  }

  #chunk(): Buffer | undefined {
    for (let chunk = this.#chunks[0]; chunk && this.#discardingBytes > 0; chunk = this.#chunks[0]) {
      const dropped = Math.min(this.#discardingBytes, chunk.length - this.#offset);
      this.#discardingBytes -= dropped;
      this.#advance(chunk, this.#offset + dropped);
    }
    return this.#chunks[0];
  }

  #advance(chunk: Buffer, to: number): void {
    if (to === chunk.length) this.#chunks.shift();
    this.#offset = to === chunk.length ? 0 : to;
  }

  #keep(chunk: Buffer, start: number, end: number): void {
    const needed = this.#partialBytes + end - start;
    if (needed > this.#partial.length) {
      const grown = Buffer.allocUnsafe(Math.max(needed, this.#partial.length * 2));
      this.#partial.copy(grown, 0, 0, this.#partialBytes);
      this.#partial = grown;
    }
    this.#partialBytes += chunk.copy(this.#partial, this.#partialBytes, start, end);
  }

  #partialLine(maxBytes: number): Frame {
    const line = decodeFrame(this.#partial, 0, this.#partialBytes, maxBytes);
    this.dropPartial();
    return line;
  }
}

function afterBom(bytes: Buffer, start: number, end: number): number {
  const marked =
    end - start >= BOM.length && bytes[start] === BOM[0] && BOM.compare(bytes, start, start + 3) === 0;
  return marked ? start + BOM.length : start;
}

function beforeCr(bytes: Buffer, start: number, end: number): number {
  return end > start && bytes[end - 1] === CR ? end - 1 : end;
}

export function decodeFrame(bytes: Buffer, lineStart: number, lineEnd: number, maxBytes: number): Frame {
  const start = afterBom(bytes, lineStart, lineEnd);
  const end = beforeCr(bytes, start, lineEnd);
  if (end - start > maxBytes) return frameTooLarge(maxBytes);
  const text = bytes.toString('utf8', start, end);
  // Decoding turns bad bytes into U+FFFD, so only text that has one needs the closer look.
  if (text.includes('\ufffd') && !isUtf8(bytes.subarray(start, end))) {
    return new RpcError('parse_error', 'The frame is not valid UTF-8.', { fix: 'Encode frames as UTF-8.' });
  }
  return text;
}
