import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorKind, method, notification, Type } from 'holon-runtime/rpc';
import { Runtime } from 'holon-runtime/runtime-core';
import { memoryClient } from 'holon-runtime/transport';
import { note, refusal, runtimeWithGoal, scratchDb } from '#testing';

const plain = {
  summary: 'A sample.',
  params: Type.Object({ fail: Type.Optional(Type.Boolean()) }),
  result: Type.Unknown(),
  example: {},
};
const define = (effect, rest) => method({ ...plain, effect, ...rest });
const contract = {
  name: 'extended',
  version: '1',
  errors: { undone: errorKind({ code: 4001 }) },
  methods: {
    announce: define('write'),
    askInside: define('write'),
    askOutside: define('execute'),
    titles: define('execute', { yields: Type.String() }),
  },
  clientMethods: { confirm: define('execute'), created: notification(plain) },
};
const ask = (_, { peer }) => peer.call('confirm');
const handlers = {
  async announce({ fail }, { call, peer, error }) {
    await call('goal/create', { title: 'Announced' });
    peer.notify('created', { fail });
    if (fail) throw error('undone', 'It was undone.');
  },
  askInside: ask,
  askOutside: ask,
  async *titles(_, { call }) {
    for (const { title } of (await call('goal/list')).items) yield title;
  },
};

test('a runtime’s own methods stream and call their client, and in a transaction only notify, after the commit', async (t) => {
  const { methods, clientMethods, errors } = contract;
  const runtime = await runtimeWithGoal(t, scratchDb(), { methods, clientMethods, errors, handlers });
  const [heard, bugs] = [[], []];
  const client = await memoryClient(runtime, {
    contract,
    handlers: { confirm: () => 'yes', created: (params) => heard.push(params) },
    onError: (cause) => bugs.push(cause.message),
  });
  t.after(() => client.close());

  await assert.rejects(client.call('announce', { fail: true }), { kind: 'undone', code: 4001 });
  await client.call('announce', { fail: false });
  assert.deepEqual(heard, [{ fail: false }]);
  const titles = [];
  for await (const title of client.stream('titles')) titles.push(title);
  assert.deepEqual(new Set(titles), new Set(['A goal', 'Announced']));
  assert.equal(titles.length, 2);

  assert.equal(await client.call('askOutside'), 'yes');
  await refusal(client.call('askInside'), 'internal_error');
  assert.match(bugs.join(), /askInside is inside a transaction.*effect execute/);
  await refusal(runtime.call('askOutside'), 'connection_lost');
});

test('a stream inside a transaction is refused at start-up', async () => {
  const methods = { titles: define('read', { yields: Type.String() }) };
  await assert.rejects(Runtime.open(':memory:', { methods, handlers }), /"titles" yields.*effect execute/);
});

test('use runs around Holon’s own methods, and slow middleware does not reorder them', async (t) => {
  const seen = [];
  async function slow({ method: name, params }, next) {
    if (name !== 'session-event/append') return next();
    const { n } = params.events[0].payload;
    await sleep(30 - 10 * n);
    if (n === 1) return 'skipped';
    const result = await next();
    seen.push(n);
    return result;
  }
  const runtime = await runtimeWithGoal(t, scratchDb(), { use: [slow] });
  const results = await Promise.all(
    [0, 1, 2].map((n) => runtime.call('session-event/append', { goalId: 'g', events: [note(n)] })),
  );
  const { items } = await runtime.call('session-event/list', { goalId: 'g', kinds: ['acme.note'] });
  assert.deepEqual([items.map(({ payload }) => payload.n), results[1], seen], [[0, 2], 'skipped', [0, 2]]);
});
