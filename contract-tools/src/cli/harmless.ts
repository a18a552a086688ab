/** Control characters, line separators, and the marks that reorder text on screen. */
const DANGEROUS = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const NAMED: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Stored text may come from anywhere, and must not be able to drive the terminal or fake a row. */
export function harmless(text: string): string {
  return text.replace(
    DANGEROUS,
    (char) => NAMED[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** The same, but line breaks stay, with each later line indented under the first. */
export function harmlessLines(text: string, indent: number): string {
  return text
    .split(/\r?\n/)
    .map(harmless)
    .join(`\n${' '.repeat(indent)}`);
}
