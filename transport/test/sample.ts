/** A contract with one of everything, and servers for it. */
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { createDispatcher, defineContract, errorKind, method, notification, Type } from 'holon-runtime/rpc';
import { memoryClient, serveMemory } from 'holon-runtime/transport';
import { until } from '#testing';

const define = (effect, params, result, rest = {}) =>
  method({ summary: 'A sample.', effect, params: Type.Object(params), result, example: {}, ...rest });
const optional = (schema) => Type.Optional(schema);
const [Count, Anything] = [optional(Type.Integer()), optional(Type.Unknown())];

export const sample = defineContract({
  name: 'sample',
  version: '1.0.0',
  scopes: ['public'],
  errors: {
    locked: errorKind({ code: 4001, retriable: true, details: Type.Object({ pid: Type.Integer() }) }),
  },
  methods: {
    echo: define('read', { value: Anything }, Type.Unknown(), { remoteScope: 'public' }),
    whoami: define('read', {}, Type.Unknown(), { remoteScope: 'public' }),
    notes: define('read', {}, Type.Array(Type.Unknown())),
    note: notification({ summary: 'A sample.', params: Type.Object({ value: Anything }), example: {} }),
    save: define('write', { ms: Count, value: Anything }, Type.Null(), { remoteScope: 'public' }),
    lock: define('write', {}, Type.Null(), { errors: ['locked'] }),
    ask: define('write', { value: Anything, timeoutMs: Count }, Type.Unknown()),
    tell: define('read', { times: Count, value: Anything }, Type.Null(), { beforeInitialize: 'always' }),
    wait: define('execute', {}, Type.Null()),
    count: define('read', { to: Count, failAt: Count, pad: Count }, Type.Integer(), {
      yields: Type.Unknown(),
      remoteScope: 'public',
    }),
  },
  clientMethods: {
    question: define('execute', { value: Anything }, Type.Union([Type.String(), Type.Number(), Type.Null()])),
    news: notification({ summary: 'A sample.', params: Type.Object({ value: Anything }), example: {} }),
  },
});

/** `seen` has what the handlers noticed, and what reached `onError`. */
export function sampleServer(changes = {}) {
  const seen = { yielded: 0, finished: 0, closed: [], aborted: [], askFailures: [], errors: [] };
  const dispatcher = createDispatcher({
    ...sample,
    state: ({ identity }) => ({ identity, notes: [] }),
    onClose: (state) => seen.closed.push(state),
    ...changes,
    handlers: {
      echo: ({ value }) => value,
      whoami: (_, { identity, state }) => [identity, state.identity],
      notes: (_, { state }) => state.notes,
      note: ({ value }, { state }) => state.notes.push(value),
      async save({ ms = 0, value }, { state }) {
        await sleep(ms);
        state.notes.push(value);
      },
      lock(_, { error }) {
        throw error('locked', 'It is locked.', { pid: 7 });
      },
      ask: ({ value, timeoutMs }, { peer }) =>
        peer.call('question', { value }, { timeoutMs }).catch((error) => {
          seen.askFailures.push(error.kind);
          return { failed: error.kind };
        }),
      tell({ times = 1, value }, { peer }) {
        for (let n = 0; n < times; n++) peer.notify('news', { value });
      },
      async wait(_, { signal }) {
        await sleep(60_000, undefined, { signal }).finally(() => seen.aborted.push(signal.reason.kind));
      },
      async *count({ to = 1e9, failAt, pad }, { error }) {
        try {
          for (let n = 0; n < to; n++, seen.yielded++) {
            if (n === failAt) throw error('locked', 'It is locked.', { pid: n });
            yield pad ? 'x'.repeat(pad) : n;
          }
          return to;
        } finally {
          seen.finished++;
        }
      },
      ...changes.handlers,
    },
  });
  return { dispatcher, seen, onError: (cause) => seen.errors.push(cause) };
}

export async function samplePair(t, handlers = {}, changes = {}) {
  const { dispatcher, seen, onError } = sampleServer(changes);
  const client = await memoryClient(dispatcher, { contract: { ...sample, ...changes }, handlers, onError });
  t.after(() => client.close());
  return { client, seen };
}

/** A peer with no library in the way. `received` has every message that it was sent. */
export function rawPeer(input, output) {
  const received = [];
  createInterface({ input })
    .on('line', (line) => received.push(JSON.parse(line)))
    .on('error', () => {});
  const send = (message) => output.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  async function next(matches) {
    await until(() => received.some(matches));
    return received.splice(received.findIndex(matches), 1)[0];
  }
  let calls = 0;
  function call(name, params) {
    const id = `raw-${++calls}`;
    send({ id, method: name, params });
    return next((message) => message.id === id).then(({ result, error }) =>
      error ? error.data.kind : result,
    );
  }
  return { received, send, next, call, input, output };
}

export function rawClient(t, changes = { handshake: false }, options = {}) {
  const { dispatcher, seen, onError } = sampleServer(changes);
  const { input, output } = serveMemory(dispatcher, { onError, ...options });
  t.after(() => output.end());
  return { ...rawPeer(input, output), seen };
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}
