import fc from 'fast-check';
import type { Dispatcher } from 'holon-runtime/protocol';
import { type MemoryOptions, serveMemory } from 'holon-runtime/transport';

/** Fixed, so that a failure in CI happens again at a desk. `npm run fuzz` explores other seeds. */
export const SEED = 20_261_225;

export const anyJson: fc.Arbitrary<unknown> = fc.jsonValue({ stringUnit: 'binary', maxDepth: 4 });

const id = fc.oneof(fc.integer(), fc.string({ unit: 'binary' }), fc.constant(null), fc.constant(undefined));
const request = fc.record({
  jsonrpc: fc.constantFrom('2.0', '2.0', '2.0', '1.0'),
  id,
  method: fc.constantFrom(
    'runtime/initialize',
    'transport/status',
    'echo',
    'echo',
    'no/such',
    '$/cancelRequest',
  ),
  params: fc.oneof(fc.constant(undefined), fc.record({ value: anyJson }), anyJson),
});
const json = fc
  .oneof(request, request, fc.array(request, { maxLength: 4 }), anyJson)
  .map((value) => JSON.stringify(value));
const splice = fc.constantFrom(
  '',
  '"',
  '\\',
  '[',
  '}',
  '-',
  '1e999',
  '9007199254740993',
  '\r',
  '\ufeff',
  '\\ud800',
);
const damaged = fc.tuple(json, fc.nat(), fc.nat(3), splice).map(([text, at, cut, put]) => {
  const from = at % text.length;
  return text.slice(0, from) + put + text.slice(from + cut);
});

/** Good frames, nearly good ones, frames around a limit of 1,024 bytes, and bytes that are not even text. */
export const anyFrame: fc.Arbitrary<Buffer> = fc.oneof(
  { weight: 4, arbitrary: json.map((text) => Buffer.from(text)) },
  { weight: 3, arbitrary: damaged.map((text) => Buffer.from(text)) },
  {
    weight: 1,
    arbitrary: fc.integer({ min: 1019, max: 1029 }).map((size) => Buffer.from(`${' '.repeat(size - 2)}{}`)),
  },
  { weight: 1, arbitrary: fc.uint8Array().map((bytes) => Buffer.from(bytes)) },
);

const edges = fc.tuple(fc.constantFrom('', '', '\ufeff'), fc.constantFrom('\n', '\n', '\r\n', '\n\n', ''));

export const anyLines: fc.Arbitrary<Buffer> = fc
  .array(fc.tuple(anyFrame, edges), { maxLength: 12 })
  .map((lines) =>
    Buffer.concat(lines.flatMap(([bytes, [start, end]]) => [Buffer.from(start), bytes, Buffer.from(end)])),
  );

export const anyChunkSizes: fc.Arbitrary<number[]> = fc.array(
  fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 2000 })),
  {
    minLength: 1,
    maxLength: 8,
  },
);

export function* chunksOf(bytes: Buffer, sizes: readonly number[]): Generator<Buffer> {
  for (let start = 0, turn = 0; start < bytes.length; turn++) {
    yield bytes.subarray(start, (start += sizes[turn % sizes.length] ?? 1));
  }
}

/** All that a connection answers to these chunks, followed by the end of input. */
export async function repliesTo(
  dispatcher: Dispatcher,
  chunks: Iterable<Buffer>,
  options?: MemoryOptions,
): Promise<string> {
  const { input, output } = serveMemory(dispatcher, options);
  for (const chunk of chunks) output.write(chunk);
  output.end();
  return Buffer.concat(await input.toArray()).toString();
}
