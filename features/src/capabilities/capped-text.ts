import { CUT_MARK } from '#engine';

/** Two of these fit in one record even if every byte needs a six-byte escape. */
export const MAX_OUTPUT_BYTES = 128 * 1024;

/** Keeps the start of a stream of any length. */
export class CappedText {
  readonly #chunks: Uint8Array[] = [];
  #bytes = 0;

  get cut(): boolean {
    return this.#bytes > MAX_OUTPUT_BYTES;
  }

  add(chunk: Uint8Array): void {
    if (!this.cut) this.#chunks.push(chunk.subarray(0, MAX_OUTPUT_BYTES - this.#bytes));
    this.#bytes += chunk.length;
  }

  toString(): string {
    // Streaming leaves out a character that the cut has split.
    const text = new TextDecoder('utf-8', { ignoreBOM: true }).decode(Buffer.concat(this.#chunks), {
      stream: this.cut,
    });
    return this.cut ? text + CUT_MARK : text;
  }
}
