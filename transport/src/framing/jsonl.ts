import type { Frame } from '../channel.ts';
import { ByteReader } from './byte-reader.ts';
import type { FrameDecoder, Framing } from './framing.ts';

const BLANK = /^[ \t\r]*$/;

class LineDecoder extends ByteReader implements FrameDecoder {
  next(maxBytes: number): Frame | undefined {
    for (;;) {
      const line = this.line(maxBytes);
      if (typeof line !== 'string' || line.startsWith('{') || !BLANK.test(line)) return line;
    }
  }
}

/** One JSON value on each line. */
export const jsonl: Framing = {
  decoder: () => new LineDecoder(),
  encode: (json) => `${json}\n`,
};
