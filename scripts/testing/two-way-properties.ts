import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import fc from 'fast-check';
import {
  type ContractClient,
  createDispatcher,
  defineContract,
  isContractError,
  method,
  Type,
} from 'holon-runtime/rpc';
import { memoryClient } from 'holon-runtime/transport';
import { connectionLost, type Dial, openClient } from '#protocol';
import { jsonl, StreamWire } from '#transport';
import { anyChunkSizes, anyFrame, chunksOf, repliesTo } from './arbitraries.ts';

const described = {
  summary: 'A sample.',
  params: Type.Object({ values: Type.Array(Type.Unknown()) }),
  result: Type.Unknown(),
  example: { values: [] },
};
const contract = defineContract({
  name: 'mirror',
  version: '1',
  handshake: false,
  methods: {
    echo: method({ ...described, effect: 'read' }),
    bounce: method({ ...described, effect: 'write' }),
    each: method({ ...described, effect: 'read', yields: Type.Unknown() }),
  },
  clientMethods: { bounce: method({ ...described, effect: 'execute' }) },
});

let [opened, running] = [0, 0];
const mirror = createDispatcher({
  ...contract,
  state: () => opened++,
  onClose: () => opened--,
  handlers: {
    echo: ({ values }) => values,
    bounce: (params, { peer }) => peer.call('bounce', params),
    async *each({ values }) {
      running++;
      try {
        yield* values;
      } finally {
        running--;
      }
    },
  },
});

const anyValue = fc.oneof(
  fc.jsonValue({ maxDepth: 2, stringUnit: 'grapheme' }).map((value) => JSON.parse(JSON.stringify(value))),
  // Large enough that a few of them use up a stream's credit.
  fc.constant('é\u2028'.padEnd(30_000)),
);
const anyCall = fc.record({
  kind: fc.constantFrom('echo', 'bounce', 'each'),
  values: fc.array(anyValue, { maxLength: 24, size: 'max' }),
  leaveAfter: fc.option(fc.nat(12), { nil: Infinity }),
  waits: fc.boolean(),
});

/** Messages that are nearly right, with ids that are often those of real calls. */
const anyId = fc.constantFrom(0, 1, 2, 3, '1', null, undefined, {});
const anyJunk = fc.oneof(fc.constant([]), fc.nat(3), fc.jsonValue({ maxDepth: 1 }));
const anyMessage = fc
  .oneof(
    fc.record({ id: anyId, result: anyJunk }),
    fc.record({
      id: anyId,
      error: fc.oneof(
        anyJunk,
        fc.record({ code: anyJunk, message: anyJunk, data: fc.record({ kind: anyJunk }) }),
      ),
    }),
    fc.record({
      id: anyId,
      method: fc.constantFrom('echo', 'bounce', 'each', 'constructor'),
      params: fc.constantFrom({ values: [1] }, null),
    }),
    fc.record({
      method: fc.constantFrom('$/stream', '$/credit', '$/cancelRequest'),
      params: fc.record({ id: anyId, items: anyJunk, messages: anyJunk }),
    }),
  )
  .map((message) => ({ jsonrpc: '2.0', ...message }));
const anyJson = fc
  .oneof(anyMessage, anyMessage, fc.array(anyMessage))
  .map((value) => Buffer.from(JSON.stringify(value)));
const anyTraffic = fc
  .array(fc.oneof(anyJson, anyJson, anyJson, anyFrame), { maxLength: 20, size: 'max' })
  .map((frames) => Buffer.concat(frames.flatMap((bytes) => [bytes, Buffer.from('\n')])));

function assertWellFormed(lines: string): void {
  for (const message of lines
    .split('\n')
    .slice(0, -1)
    .flatMap((line) => JSON.parse(line)))
    assert(
      message.jsonrpc === '2.0' && ['method', 'result', 'error'].filter((key) => key in message).length === 1,
    );
}

export const twoWayProperties: Record<string, fc.IRawProperty<unknown>> = {
  'any mix of calls, calls back and abandoned streams gives each caller its own values': fc.asyncProperty(
    fc.array(anyCall, { maxLength: 6 }),
    async (calls) => {
      const client = await memoryClient(mirror, {
        contract,
        // It goes to and fro, one value fewer each time.
        handlers: {
          bounce: async ({ values: [first, ...rest] }): Promise<unknown> =>
            first === undefined
              ? []
              : [first, ...((await client.call('bounce', { values: rest })) as unknown[])],
        },
        onError: assert.ifError,
      });
      await Promise.all(
        calls.map(async ({ kind, values, leaveAfter, waits }) => {
          if (waits) await turn();
          if (kind === 'echo') return assert.deepEqual(await client.call(kind, { values }), values);
          if (kind === 'bounce')
            return assert.deepEqual(
              await client.call(kind, { values: values.slice(0, 4) }),
              values.slice(0, 4),
            );
          const items: unknown[] = [];
          for await (const item of client.stream(kind, { values })) {
            if (items.length === leaveAfter) break;
            items.push(item);
            if (waits) await turn();
          }
          assert.deepEqual(items, values.slice(0, leaveAfter));
        }),
      );
      await client.close();
      assert.deepEqual([opened, running], [0, 0]);
    },
  ),

  'whatever a client sends, a two-way server writes only well-formed messages, and ends with nothing left':
    fc.asyncProperty(anyTraffic, anyChunkSizes, async (bytes, sizes) => {
      // A client's `internal_error` comes back out of `bounce`, so those are no bugs here.
      assertWellFormed(
        await repliesTo(mirror, chunksOf(bytes, sizes), {
          onError: (cause) => assert.equal((cause as Error).name, 'HolonError'),
        }),
      );
      assert.deepEqual([opened, running], [0, 0]);
    }),

  'whatever a server sends, a client writes only well-formed messages, and each of its calls settles':
    fc.asyncProperty(anyTraffic, anyChunkSizes, async (bytes, sizes) => {
      const [input, output] = [new PassThrough(), new PassThrough()];
      const closed = new Promise((ended) => input.once('close', ended)).then(() =>
        connectionLost('It ended.'),
      );
      const streams = { input, output, opened: Promise.resolve(), closed, release() {} };
      const dial: Dial = (onMessage) => new StreamWire(streams, jsonl, onMessage);
      const client: ContractClient<typeof contract> = await openClient({
        contract,
        dial,
        handlers: { bounce: () => 1 },
        onError: assert.ifError,
      });
      const values: unknown[] = [];
      const outcomes = Promise.allSettled([
        client.call('echo', { values }),
        client.stream('each', { values }).result,
        client.call('bounce', { values }),
      ]);
      for (const chunk of chunksOf(bytes, sizes)) input.write(chunk);
      input.end();
      for (const outcome of await outcomes)
        if (outcome.status === 'rejected')
          assert(
            isContractError(contract, outcome.reason) &&
              Number.isInteger(outcome.reason.code) &&
              typeof outcome.reason.retriable === 'boolean',
          );
      assertWellFormed((await output.toArray()).join(''));
    }),
};
