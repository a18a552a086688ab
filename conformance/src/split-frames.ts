import type { Readable } from 'node:stream';
import { Mailbox } from './mailbox.ts';

/** Stops a server that never ends its frame from filling this process's memory. */
const MAX_BUFFERED_BYTES = 32 * 1024 * 1024;

/**
 * Cuts a server's output into frames. It shares no code with Holon's transport, and forgives nothing:
 * a reader has to be lenient, but a writer has no excuse.
 */
export function splitFrames(stream: Readable, framing: 'headers' | undefined): Mailbox<Buffer> {
  const frames = new Mailbox<Buffer>();
  let chunks: Buffer[] = [];
  let size = 0;
  stream.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BUFFERED_BYTES) return void stream.destroy();
    if (framing === undefined && !chunk.includes('\n')) return;
    let rest = Buffer.concat(chunks);
    for (let cut; (cut = framing ? cutCounted(rest) : cutLine(rest)); rest = rest.subarray(cut.next)) {
      frames.put(rest.subarray(cut.start, cut.end));
    }
    chunks = [rest];
    size = rest.length;
  });
  stream.on('error', () => {});
  stream.once('close', () => {
    if (size > 0) frames.put(Buffer.concat([Buffer.from('(unterminated) '), ...chunks]));
    frames.end();
  });
  return frames;
}

interface Cut {
  readonly start: number;
  readonly end: number;
  readonly next: number;
}

function cutLine(bytes: Buffer): Cut | undefined {
  const end = bytes.indexOf('\n');
  return end === -1 ? undefined : { start: 0, end, next: end + 1 };
}

function cutCounted(bytes: Buffer): Cut | undefined {
  const blank = bytes.indexOf('\r\n\r\n');
  if (blank === -1) return undefined;
  const length = /^Content-Length: (\d+)/im.exec(bytes.toString('latin1', 0, blank))?.[1];
  // Without a length, the headers themselves are passed on, to fail as the frame that they are not.
  if (length === undefined) return { start: 0, end: blank, next: blank + 4 };
  const end = blank + 4 + Number(length);
  return end > bytes.length ? undefined : { start: blank + 4, end, next: end };
}
