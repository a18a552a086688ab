import { connectionLimits } from './limits.ts';

export interface ParsedJson {
  /**
   * A number that a double would change is a symbol whose description is its text. A symbol fails
   * every typed field, so it can only land in free-form JSON, where `settleJson` makes it a string.
   */
  readonly value: unknown;
  /** Whatever lay past the nesting limit was cut out unparsed; the rest is there to find an id in. */
  readonly tooDeep: boolean;
}

interface Span {
  readonly start: number;
  readonly end: number;
  readonly kind: 'inexact' | 'too-deep';
}

const [QUOTE, BACKSLASH, MINUS, ZERO, NINE] = [0x22, 0x5c, 0x2d, 0x30, 0x39];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
/** Every integer of up to 15 digits is exact in a double. */
const SAFE_DIGITS = 15;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;

/**
 * `JSON.parse` that neither rounds integers nor follows nesting past the limit.
 * With `exactIds`, a number directly inside a JSON-RPC envelope keeps even its spelling (`1.0`, `-0`).
 */
export function parseJson(text: string, exactIds = false): ParsedJson {
  const spans = scan(text, exactIds);
  if (spans === undefined) return { value: JSON.parse(text), tooDeep: false };

  // Unguessable, so that no string in the input can pose as a number.
  const marker = crypto.randomUUID();
  let rewritten = '';
  let from = 0;
  for (const { start, end, kind } of spans) {
    rewritten += text.slice(from, start);
    rewritten += kind === 'inexact' ? `"${marker}${text.slice(start, end)}"` : '[]';
    from = end;
  }
  const value: unknown = JSON.parse(rewritten + text.slice(from), (key, member: unknown) => {
    if (key.startsWith(marker)) throw new SyntaxError('A number cannot be a property name');
    return typeof member === 'string' && member.startsWith(marker)
      ? Symbol(member.slice(marker.length))
      : member;
  });
  return { value, tooDeep: spans.some((span) => span.kind === 'too-deep') };
}

function scan(text: string, exactIds: boolean): Span[] | undefined {
  const { maxDepth } = connectionLimits;
  let spans: Span[] | undefined;
  let depth = 0;
  let envelopeDepth = 0;
  let deepStart = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if (char === QUOTE) {
      at = endOfString(text, at);
    } else if (char === OPEN_OBJECT || char === OPEN_ARRAY) {
      if (depth === 0 && exactIds) envelopeDepth = char === OPEN_ARRAY ? 2 : 1;
      if (depth++ === maxDepth) deepStart = at;
    } else if (char === CLOSE_OBJECT || char === CLOSE_ARRAY) {
      if (--depth === maxDepth) (spans ??= []).push({ start: deepStart, end: at + 1, kind: 'too-deep' });
    } else if (depth <= maxDepth && (char === MINUS || isDigit(char))) {
      let end = at + 1;
      while (isDigit(text.charCodeAt(end))) end++;
      if (char === MINUS || end - at > SAFE_DIGITS || continuesNumber(text[end])) {
        NUMBER.lastIndex = at;
        const token = NUMBER.exec(text)?.[0] ?? '';
        if (token.length < end - at) throw new SyntaxError(`Malformed number at position ${at}`);
        end = at + token.length;
        if (isInexact(token, exactIds && depth === envelopeDepth)) {
          (spans ??= []).push({ start: at, end, kind: 'inexact' });
        }
      }
      at = end - 1;
    }
  }
  // Left to JSON.parse, megabytes of "[" would each cost a stack frame before it gave up.
  if (depth > maxDepth) throw new SyntaxError('Unexpected end of JSON input');
  return spans;
}

function endOfString(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

function isDigit(char: number): boolean {
  return char >= ZERO && char <= NINE;
}

function continuesNumber(char: string | undefined): boolean {
  return char === '.' || char === 'e' || char === 'E';
}

function isInexact(token: string, keepSpelling: boolean): boolean {
  const value = Number(token);
  if (String(value) === token) return false;
  return keepSpelling || !Number.isFinite(value) || (value !== 0 && !/[.eE]/.test(token));
}

/** Some line readers also split on these three characters, so they never reach the wire raw. */
export function escapeLineBreaks(json: string): string {
  if (!json.includes('\u2028') && !json.includes('\u2029') && !json.includes('\u0085')) return json;
  return json.replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029').replaceAll('\u0085', '\\u0085');
}

/** A value as it goes on the wire. */
export function stringifyJson(value: unknown): string {
  return escapeLineBreaks(JSON.stringify(value) ?? 'null');
}

/** The size of a text in UTF-8, if that is over the limit. */
export function bytesIfOver(text: string, maxBytes: number): number | undefined {
  // No UTF-16 unit takes more than three bytes, which settles nearly every case without counting.
  const bytes = text.length * 3 <= maxBytes ? 0 : new TextEncoder().encode(text).length;
  return bytes > maxBytes ? bytes : undefined;
}
