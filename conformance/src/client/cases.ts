/** The cases for clients. They are code, since the server's part depends on the ids that the client chooses. */
import { defaultLimits, holonProtocol, type JsonObject, protocolVersion } from '#protocol';
import { Failure } from '../failure.ts';
import { failureOf, type Runnable } from '../run-case.ts';
import { frameOf, Scene } from './scene.ts';

type Play = (scene: Scene) => Promise<void>;

const TEXT = 'é 🌍 \u2028 \u0085 \r\n \0 "';
const read = (id: string, more: object = {}): JsonObject => ({
  id,
  call: 'goal/read',
  params: { id },
  ...more,
});
const refusal = (code: number, data: object): object => ({ code, message: 'It was refused.', data });

/** Shows that the connection still works, and that the client has sent nothing else meanwhile. */
async function goesOn(scene: Scene): Promise<void> {
  await scene.send({ id: await scene.request(read('next')), result: { id: 'next' } });
  await scene.hear({ id: 'next', result: { id: 'next' } });
}

const dies =
  (how: 'end' | 'reset'): Play =>
  async (scene) => {
    const id = await scene.request({ id: 'write', call: 'goal/create', params: { title: 'Once' } });
    await scene.request(read('read'));
    await scene.sendRaw(frameOf({ id, result: { id: 'torn' } }).slice(0, -8));
    scene.hangUp(how);
    await scene.hear(
      { id: 'write', error: { kind: 'connection_lost' } },
      { id: 'read', error: { kind: 'connection_lost' } },
    );
    if (scene.connections > 1)
      throw new Failure('The client connected again by itself, with a write unanswered.');
  };

const basic: Record<string, [requirement: string, Play]> = {
  'text-goes-as-given': [
    'C1',
    async (scene) => {
      await scene.request({
        id: 'a',
        call: 'goal/create',
        params: { title: TEXT, metadata: { none: null } },
      });
    },
  ],
  'frames-in-pieces': [
    'C2',
    async (scene) => {
      await scene.sendRaw(frameOf({ id: await scene.request(read('a')), result: { title: TEXT } }), 1);
      await scene.hear({ id: 'a', result: { title: TEXT } });
    },
  ],
  'frames-in-one-write': [
    'C2',
    async (scene) => {
      const ids = [await scene.request(read('a')), await scene.request(read('b'))];
      await scene.sendRaw(
        `\n${ids
          .map((id) => frameOf({ id, result: {} }))
          .join('\n')
          .replaceAll('\n', '\r\n')}`,
      );
      await scene.hear({ id: 'a', result: {} }, { id: 'b', result: {} });
    },
  ],
  'a-large-frame': [
    'C2',
    async (scene) => {
      await scene.send({ id: await scene.request(read('a')), result: { title: 'x'.repeat(8_000_000) } });
      await scene.hear({ id: 'a', result: { title: { $length: 8_000_000 } } });
    },
  ],
  'replies-out-of-order': [
    'C3',
    async (scene) => {
      const names = ['a', 'b', 'c'];
      const replies = [];
      for (const name of names)
        replies.unshift({ id: await scene.request(read(name)), result: { id: name } });
      await scene.send(...replies);
      await scene.hear(...names.map((id) => ({ id, result: { id } })));
    },
  ],
  'stray-replies': [
    'C3',
    async (scene) => {
      const id = await scene.request(read('a'));
      await scene.send({ id: 987_654, result: 'stray' }, { id, result: null }, { id, result: 'second' });
      await scene.hear({ id: 'a', result: null });
      await goesOn(scene);
    },
  ],
  'new-fields-and-values': [
    'C4',
    async (scene) => {
      const result = { id: 'a', status: 'hibernating', addedLater: [1] };
      await scene.send({ id: await scene.request(read('a')), result, addedLater: true });
      await scene.hear({ id: 'a', result: { id: 'a', status: 'hibernating' } });
    },
  ],
  'errors-known-and-new': [
    'C4',
    async (scene) => {
      const [known, added] = [
        { kind: 'not_found', retriable: false },
        { kind: 'added_later', retriable: true, details: { n: 1 } },
      ];
      await scene.send({ id: await scene.request(read('a')), error: refusal(2001, known) });
      await scene.send({
        id: await scene.request(read('b')),
        error: refusal(2999, { ...added, addedLater: 1 }),
      });
      await scene.hear(
        { id: 'a', error: { code: 2001, ...known } },
        { id: 'b', error: { code: 2999, ...added } },
      );
      await goesOn(scene);
    },
  ],
  'unknown-notification-and-call': [
    'C5',
    async (scene) => {
      // Under the id of a call of the client's, which it must not take for the reply.
      const id = await scene.request(read('a'));
      await scene.send({ method: 'added/later', params: {} }, { id, method: 'added/later', params: {} });
      await scene.receive({ id, error: { code: -32601 } });
      await scene.send({ id, result: 'mine' });
      await scene.hear({ id: 'a', result: 'mine' });
    },
  ],
  'the-server-ends': ['C6', dies('end')],
  'the-server-resets': ['C6', dies('reset')],
  'the-server-stalls': [
    'C7',
    async (scene) => {
      const id = await scene.request(read('a', { timeoutMs: 100 }));
      await scene.hear({ id: 'a', error: { kind: 'timed_out' } });
      await scene.receive({ method: '$/cancelRequest', params: { id }, id: { $absent: true } });
      await scene.send({ id, result: 'late' });
      await goesOn(scene);
    },
  ],
};

const twoWay: typeof basic = {
  'notifications-in-order': [
    'C8',
    async (scene) => {
      const notes = Array.from({ length: 50 }, (_, n) => ({ n }));
      await scene.send(...notes.map((params) => ({ method: 'driver/note', params })));
      for (const note of notes) await scene.hear({ note });
      await goesOn(scene);
    },
  ],
  'a-handler-calls-back': [
    'C8',
    async (scene) => {
      const outer = await scene.request(read('outer'));
      await scene.send({ id: 0, method: 'driver/relay', params: { id: 'inner' } });
      await scene.send({
        id: (await scene.receive({ method: 'goal/read', params: { id: 'inner' } })).id,
        result: 'relayed',
      });
      await scene.receive({ id: 0, result: 'relayed' });
      await scene.send({ id: outer, result: 'done' });
      await scene.hear({ id: 'outer', result: 'done' });
    },
  ],
  'streams-interleave': [
    'C9',
    async (scene) => {
      const [a, b] = [
        await scene.request({ id: 'a', stream: 'driver/items' }),
        await scene.request({ id: 'b', stream: 'driver/items' }),
      ];
      const items = (id: unknown, ...list: unknown[]): object => ({
        method: '$/stream',
        params: { id, items: list },
      });
      await scene.send(
        items(a, 1, 2),
        items(b, 'x'),
        items(a),
        items(a, null),
        { id: a, result: 3 },
        { id: b, error: refusal(2001, { kind: 'not_found', retriable: false }) },
      );
      await scene.hear(
        { id: 'a', items: [1, 2, null], result: 3 },
        { id: 'b', items: ['x'], error: { kind: 'not_found' } },
      );
    },
  ],
  'leaving-a-stream-cancels-it': [
    'C9',
    async (scene) => {
      const id = await scene.request({ id: 'a', stream: 'driver/items', take: 1 });
      await scene.send({ method: '$/stream', params: { id, items: [1, 2] } });
      await scene.hear({ id: 'a', items: [1] });
      await scene.receive({ method: '$/cancelRequest', params: { id } });
      await scene.send(
        { method: '$/stream', params: { id, items: [3] } },
        { id, error: refusal(-32800, { kind: 'cancelled', retriable: false }) },
      );
      await goesOn(scene);
    },
  ],
};

async function handshake(scene: Scene): Promise<void> {
  const remote = { clientKind: 'remote', remoteAuth: { kind: 'bearer', token: scene.token } };
  const { id } = await scene.receive({ method: 'runtime/initialize', params: remote });
  const { name, version, methods } = holonProtocol;
  const result = {
    protocolVersion,
    serverInfo: { name, version },
    access: 'full',
    methods: [...methods.keys()],
    limits: defaultLimits,
  };
  await scene.send({ id, result: { ...result, addedLater: true } });
}

export function clientCases(command: readonly string[]): Runnable[] {
  return Object.entries({ client: basic, 'client-two-way': twoWay }).flatMap(([suite, cases]) =>
    Object.entries(cases).map(([name, [requirement, play]]) => ({
      id: `${suite}/${name}`,
      suite,
      requires: [requirement],
      async play(bounds) {
        const scene = new Scene();
        const whole = (): Promise<void> =>
          scene
            .start(command)
            .then(() => handshake(scene))
            .then(() => play(scene));
        const message = await failureOf(whole, bounds).finally(() => scene.strike());
        if (scene.driver?.startError) throw scene.driver.startError;
        return message === undefined ? undefined : { message, transcript: scene.transcript.lines() };
      },
    })),
  );
}
