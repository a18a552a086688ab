/** The work that every library of the `rpc` part does. */
import { defineContract, method, type Static, Type } from 'holon-runtime/rpc';

const Query = Type.Object({ text: Type.String({ minLength: 1 }), count: Type.Integer({ minimum: 0 }) });
const Hit = Type.Object({ uri: Type.String(), line: Type.Integer(), text: Type.String() });
export type Query = Static<typeof Query>;
export type Hit = Static<typeof Hit>;

const described = { effect: 'read', params: Query, example: { text: 'tea', count: 1 } } as const;

export const contract = defineContract({
  name: 'bench',
  version: '1',
  methods: {
    find: method({ ...described, summary: 'Return one hit.', result: Hit }),
    list: method({ ...described, summary: 'Stream hits.', yields: Hit, result: Type.Null() }),
  },
});

export interface Service {
  readonly find: (query: Query) => Promise<Hit>;
  readonly list?: (query: Query) => Promise<AsyncIterable<Hit> | Iterable<Hit>>;
}

export function find({ text, count }: Query): Hit {
  return { uri: 'file:///project/src/index.ts', line: count, text };
}

export async function* hits({ text, count }: Query): AsyncGenerator<Hit, void> {
  for (let line = 0; line < count; line++) yield find({ text, count: line });
}
