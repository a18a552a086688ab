import assert from 'node:assert/strict';
import fc from 'fast-check';
import { createDispatcher, method, Type } from 'holon-runtime/protocol';
import { headers } from '#transport';
import { anyChunkSizes, anyFrame, anyLines, chunksOf, repliesTo } from './arbitraries.ts';

const MAX_FRAME_BYTES = 1024;

const echo = createDispatcher({
  name: 'echo',
  version: '1',
  methods: {
    echo: method({
      summary: 'Return the value.',
      effect: 'read',
      params: Type.Object({ value: Type.Optional(Type.Unknown()) }),
      result: Type.Unknown(),
      example: {},
    }),
  },
  handlers: { echo: ({ value }) => value },
});

/** What the tests check on a few hundred inputs, and `npm run fuzz` on as many as it has time for. */
export const wireProperties: Record<string, fc.IRawProperty<unknown>> = {
  'any chunking of any frames gives the same well-formed replies': fc.asyncProperty(
    anyLines,
    anyChunkSizes,
    async (bytes, sizes) => {
      const options = { maxFrameBytes: MAX_FRAME_BYTES, onError: assert.ifError };
      const whole = await repliesTo(echo, [bytes], options);
      assert.equal(await repliesTo(echo, chunksOf(bytes, sizes), options), whole);
      for (const line of whole.split('\n').slice(0, -1)) {
        assert(Buffer.byteLength(line) <= MAX_FRAME_BYTES && !/[\r\u2028\u2029\u0085]/.test(line));
        for (const reply of [JSON.parse(line)].flat())
          assert('id' in reply && 'result' in reply !== 'error' in reply);
      }
    },
  ),

  'parse_error comes for exactly the frames that JSON.parse refuses': fc.asyncProperty(
    anyFrame,
    async (bytes) => {
      const text = bytes.toString();
      fc.pre(Buffer.from(text).equals(bytes) && !/\n|^\ufeff/.test(text) && text.trim() !== '');
      const refused = (await repliesTo(echo, [bytes])).includes('"code":-32700');
      if (refused) assert.throws(() => JSON.parse(text));
      else JSON.parse(text);
    },
  ),

  'any chunking of headers and bodies gives the same frames': fc.property(
    fc.array(fc.tuple(anyFrame, fc.constantFrom(0, 0, 0, -1, 3)), { maxLength: 8 }),
    anyChunkSizes,
    (bodies, sizes) => {
      const framed = bodies.flatMap(([body, wrongBy]) => [
        Buffer.from(`Content-Length: ${body.length + wrongBy}\r\n\r\n`),
        body,
      ]);
      const bytes = Buffer.concat(framed);
      const frames = decodeHeaders([bytes]);
      assert.deepEqual(decodeHeaders(chunksOf(bytes, sizes)), frames);
      if (bodies.every(([, wrongBy]) => wrongBy === 0)) assert.equal(frames.length, bodies.length);
    },
  ),
};

function decodeHeaders(chunks: Iterable<Buffer>): string[] {
  const decoder = headers.decoder();
  const frames: string[] = [];
  const drain = (): void => {
    for (let frame; (frame = decoder.next(MAX_FRAME_BYTES)) !== undefined; ) frames.push(String(frame));
  };
  for (const chunk of chunks) {
    decoder.push(chunk);
    drain();
  }
  decoder.end();
  drain();
  return frames;
}
