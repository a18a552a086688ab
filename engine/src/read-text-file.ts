import { readFileSync, statSync } from 'node:fs';
import { decodeText } from '#protocol';

/** Configuration, secrets and skills are written by hand, so one that is larger is the wrong file. */
const MAX_BYTES = 1024 * 1024;

/** Throws a plain error whose message says what is wrong with the file, without naming it. */
export function readTextFile(path: string): string {
  let bytes: Buffer | undefined;
  try {
    const found = statSync(path);
    // Reading a pipe or a device could block for ever.
    if (found.isFile() && found.size <= MAX_BYTES) bytes = readFileSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Error(code === 'ENOENT' ? 'there is no such file' : `it cannot be read (${code})`, {
      cause: error,
    });
  }
  if (bytes === undefined) throw new Error(`it is not a plain file of at most ${MAX_BYTES} bytes`);
  const text = decodeText(bytes);
  if (text === undefined) throw new Error('it is not UTF-8 text');
  return text;
}
