/** Compiled by contracts.test.ts, and never run. Each marked line has to be an error, and no other may be. */
import {
  type CallMiddleware,
  type ContractClient,
  connectWebSocket,
  createDispatcher,
  defineContract,
  errorKind,
  isContractError,
  method,
  notification,
  Type,
} from 'holon-runtime/rpc';
import { Runtime } from 'holon-runtime/runtime-core';
import { connectClient, listen, memoryClient, spawnClient } from 'holon-runtime/transport';

const [summary, params, example] = ['A sample.', Type.Object({ text: Type.String() }), { text: '' }];
const contract = defineContract({
  name: 'types',
  version: '1',
  errors: {
    locked: errorKind({ code: 1, details: Type.Object({ pid: Type.Integer() }) }),
    empty: errorKind({ code: 2 }),
  },
  methods: {
    size: method({ summary, effect: 'read', params, result: Type.Integer(), example }),
    words: method({
      summary,
      effect: 'read',
      params,
      yields: Type.String(),
      result: Type.Integer(),
      example,
    }),
    changed: notification({ summary, params, example }),
  },
  clientMethods: {
    confirm: method({ summary, effect: 'execute', params, result: Type.Boolean(), example }),
    progress: notification({ summary, params, example }),
  },
});
const handlers = {
  size: () => 1,
  async *words() {
    yield 'word';
    return 1;
  },
  changed() {},
};

export async function contracts() {
  // @ts-expect-error The example does not fit the params.
  method({ summary, effect: 'read', params, result: Type.Null(), example: { text: 1 } });
  // @ts-expect-error The handshake is no method of the contract.
  defineContract({ ...contract, handshake: { method: 'missing' } });
  defineContract({ ...contract, handshake: { method: 'size' } });
}

export async function servers() {
  // @ts-expect-error A handler is missing.
  createDispatcher({ ...contract, handlers: { size: () => 1 } });
  // @ts-expect-error The result is wrong.
  createDispatcher({ ...contract, handlers: { ...handlers, size: () => 'one' } });
  const wrongItem = async function* () {
    yield 1;
    return 1;
  };
  // @ts-expect-error The item is wrong.
  createDispatcher({ ...contract, handlers: { ...handlers, words: wrongItem } });
  // @ts-expect-error A stream's handler is a generator.
  createDispatcher({ ...contract, handlers: { ...handlers, words: () => 1 } });

  const anywhere: CallMiddleware = (_, next) => next();
  const dispatcher = createDispatcher({
    ...contract,
    state: ({ identity }: { identity?: { name: string } }) => ({ name: identity?.name, count: 0 }),
    use: [anywhere, ({ state }, next) => (state.count++, next())],
    onClose: ({ count }) => count satisfies number,
    handlers: {
      ...handlers,
      async size({ text }, { peer, state, identity, error }) {
        (await peer.call('confirm', { text })) satisfies boolean;
        identity?.name satisfies string | undefined;
        // @ts-expect-error The state has no such field.
        console.log(state.missing);
        // @ts-expect-error The client has no such method.
        await peer.call('size', { text });
        // @ts-expect-error A notification is not called.
        await peer.call('progress', { text });
        // @ts-expect-error The param is wrong.
        peer.notify('progress', { text: 1 });
        // @ts-expect-error The detail is wrong.
        error('locked', 'Locked.', { pid: 'one' });
        // @ts-expect-error The details are missing.
        error('locked', 'Locked.');
        // @ts-expect-error There is no such kind.
        error('missing', 'Missing.');
        throw text ? error('locked', 'Locked.', { pid: 1 }) : error('empty', 'Empty.');
      },
    },
  });

  createDispatcher({
    ...contract,
    state: ({ peer }) => ({ peer, count: 0 }),
    use: [({ state }, next) => (state.count++, next())],
    handlers: { ...handlers, size: (_, { state }) => state.count },
  });

  createDispatcher({
    ...contract,
    methods: {
      mood: method({
        summary,
        effect: 'read',
        params,
        result: Type.Object({ is: Type.Enum(['up', 'down']) }),
        example,
      }),
    },
    state: ({ identity }) => ({ identity, isUp: true }),
    handlers: { mood: async (_, { state }) => ({ is: state.isUp ? 'up' : 'down' }) },
  });

  // @ts-expect-error The identity is not the one that the handlers expect.
  await listen(dispatcher, { urls: [], authenticate: () => ({ identity: 5, access: 'full' }) });
  const server = await listen(dispatcher, { urls: ['tcp://127.0.0.1:0'], token: 'x' });
  server.urls[0] satisfies string;
  for (const peer of server.peers) {
    (await peer.call('confirm', example)) satisfies boolean;
    // @ts-expect-error The client has no such notification.
    peer.notify('changed', example);
  }
  return memoryClient(dispatcher, { contract }) satisfies Promise<ContractClient<typeof contract>>;
}

export async function clients() {
  // @ts-expect-error The handler's result is wrong.
  await connectClient({ contract, url: '', handlers: { confirm: () => 'yes' } });
  // @ts-expect-error The contract has no such handler.
  await spawnClient({ contract, handlers: { missing: () => true } });
  // @ts-expect-error The handler's param is wrong.
  await connectWebSocket({ contract, url: '', handlers: { progress: ({ text }: { text: number }) => text } });

  const client = await connectClient({
    contract,
    url: '',
    handlers: { confirm: ({ text }) => text.length > 0 },
  });
  (await client.call('size', example, { timeoutMs: 1 })) satisfies number;
  for await (const word of client.stream('words', example)) word satisfies string;
  // @ts-expect-error The item is text.
  for await (const word of client.stream('words', example)) word satisfies number;
  // @ts-expect-error There is no such method.
  await client.call('missing', example);
  // @ts-expect-error The param is wrong.
  await client.call('size', { text: 1 });
  // @ts-expect-error The params are missing.
  await client.call('size');
  // @ts-expect-error A stream is not called.
  await client.call('words', example);
  // @ts-expect-error A plain method does not stream.
  client.stream('size', example);
  // @ts-expect-error A method is no notification.
  client.notify('size', example);
}

export function errors(error: unknown) {
  if (!isContractError(contract, error)) return;
  if (error.kind === 'locked') error.details.pid satisfies number;
  // @ts-expect-error That kind has no details.
  if (error.kind === 'empty') console.log(error.details.pid);
  // @ts-expect-error There is no such kind.
  if (error.kind === 'missing') return;
}

export async function runtimes() {
  const { clientMethods, errors: own } = contract;
  const runtime = await Runtime.open(':memory:', {
    methods: {
      ask: method({ summary, effect: 'execute', params, result: Type.Boolean(), errors: ['empty'], example }),
    },
    clientMethods,
    errors: own,
    handlers: {
      async ask({ text }, { peer, error, call }) {
        await call('goal/create', { title: text });
        // @ts-expect-error The param is wrong.
        peer.notify('progress', { text: 1 });
        if (text === '') throw error('empty', 'Empty.');
        return peer.call('confirm', { text });
      },
    },
  });
  (await runtime.call('ask', { text: '', operationId: 'once' })) satisfies boolean;
}
