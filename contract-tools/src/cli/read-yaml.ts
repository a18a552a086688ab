import {
  CST,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  parseDocument,
} from 'yaml';
import { defaultLimits, HolonError } from '#protocol';

/** The parser takes some hundreds of bytes of memory for each token, and looks each alias up among all the others. */
const MAX_LENGTH = defaultLimits.maxRecordBytes;
const MAX_TOKENS = 400_000;
const MAX_ALIASES = 10_000;
/** No call could carry more. */
const MAX_EXPANDED_BYTES = defaultLimits.maxFrameBytes;
/** What each value counts for besides its text. */
const VALUE_BYTES = 16;

class TooLarge extends Error {}

/** Returns the document as JSON. `source` names it in errors. */
export function yamlAsJson(text: string, source: string): string {
  try {
    checkSize(text);
    const lines = new LineCounter();
    // The parser's own checks for repeated keys and for aliases take quadratic time, and refuse ordinary files.
    const document = parseDocument(text, {
      intAsBigInt: true,
      merge: true,
      stringKeys: true,
      uniqueKeys: false,
      lineCounter: lines,
    });
    const [fault] = [...document.errors, ...document.warnings];
    if (fault) throw fault;
    checkTree(document.contents, lines);
    return JSON.stringify(document.toJS({ maxAliasCount: -1 }), jsonValue);
  } catch (error) {
    const [why = ''] = (error as Error).message.split('\n');
    throw error instanceof TooLarge
      ? new HolonError('invalid_params', `${source} is too large for YAML: ${why}.`, {
          fix: 'Give it as JSON, or keep large content in a file and pass its name.',
        })
      : new HolonError('invalid_params', `${source} is not valid YAML: ${why.replace(/:$/, '')}.`, {
          fix: 'Check its indentation and quotes. It may hold one document.',
        });
  }
}

function checkSize(text: string): void {
  if (text.length > MAX_LENGTH) throw new TooLarge('the limit is 2 MiB');
  let [tokens, aliases] = [0, 0];
  for (const token of new Lexer().lex(text)) {
    if (token !== CST.SCALAR && ++tokens > MAX_TOKENS)
      throw new TooLarge(`the limit is ${MAX_TOKENS} tokens, such as values, commas and line breaks`);
    if (token.startsWith('*') && ++aliases > MAX_ALIASES)
      throw new TooLarge(`the limit is ${MAX_ALIASES} aliases`);
  }
}

/** One pass for repeated keys, and for the size that the document will have once its aliases are filled in. */
function checkTree(root: unknown, lines: LineCounter): void {
  const anchored = new Map<string, number>();

  function sizeOf(node: unknown): number {
    if (isAlias(node) && anchored.get(node.source) === Number.POSITIVE_INFINITY)
      throw new Error(`The alias *${node.source} is inside its own anchor`);
    if (isAlias(node)) return anchored.get(node.source) ?? 0;
    if (isPair(node)) return sizeOf(node.key) + sizeOf(node.value);
    if (!isNode(node)) return 0;
    // An alias inside its own anchor has no end.
    if (node.anchor) anchored.set(node.anchor, Number.POSITIVE_INFINITY);
    if (isMap(node)) checkKeys(node.items.map(({ key }) => key));
    let size = VALUE_BYTES + (isScalar(node) ? (node.source?.length ?? 0) : 0);
    if (isMap(node) || isSeq(node)) for (const item of node.items) size += sizeOf(item);
    if (size > MAX_EXPANDED_BYTES)
      throw new Error('With its aliases filled in, it is over the limit of 8 MiB');
    if (node.anchor) anchored.set(node.anchor, size);
    return size;
  }

  function checkKeys(keys: readonly unknown[]): void {
    const seen = new Set<unknown>();
    for (const key of keys.filter(isScalar)) {
      if (seen.has(key.value))
        throw new Error(
          `The key ${JSON.stringify(key.source)} is repeated at line ${lines.linePos(key.range?.[0] ?? 0).line}`,
        );
      seen.add(key.value);
    }
  }

  sizeOf(root);
}

function jsonValue(_key: string, value: unknown): unknown {
  if (typeof value === 'number' && !Number.isFinite(value)) throw new Error(`JSON has no ${value}`);
  if (typeof value !== 'bigint') return value;
  // An integer that a number cannot hold is kept as text, as it is on the wire.
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}
