import * as Type from 'typebox';
import { Count, Flag, Key, Nullable } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { lists } from '../shapes.ts';

export const DEFAULT_QUEUE = 'default';

const name = Key('The queue’s name.');
const concurrency = Nullable(
  Count('The most steps and functions that its workers hold at once.', { minimum: 1 }),
);
const rateLimit = Nullable(
  Type.Object(
    {
      count: Count('The most starts within any such span.', { minimum: 1, maximum: 1_000_000 }),
      perMs: Count('The span.', { minimum: 1, maximum: 366 * 24 * 60 * 60 * 1000 }),
    },
    {
      title: 'RateLimit',
      description: 'A start is a claim of a graph’s step, or the first claim of a function’s run.',
    },
  ),
);
const paused = Flag('Nothing is claimed from it. What is held already goes on.');

export const QueueLimits = Type.Object({ name, concurrency, rateLimit, paused }, { title: 'QueueLimits' });
export type QueueLimits = Type.Static<typeof QueueLimits>;

export const Queue = Type.Object(
  {
    ...QueueLimits.properties,
    depth: Count('How many steps and functions wait for a worker.'),
    running: Count('How many are held by one.'),
    oldestAgeMs: Nullable(Count('How long the oldest of those that wait has done so.')),
  },
  { title: 'Queue' },
);
export type Queue = Type.Static<typeof Queue>;

export const queueMethods = {
  'queue/set': methodDefinition(() => ({
    summary: 'Limit a queue across all its workers. What is left out stays, and null removes a limit.',
    since: '0.2.0',
    effect: 'write',
    params: Type.Object({
      name,
      concurrency: Type.Optional(concurrency),
      rateLimit: Type.Optional(rateLimit),
      paused: Type.Optional(paused),
    }),
    result: QueueLimits,
    errors: [],
    example: { name: 'ci', concurrency: 4, rateLimit: { count: 100, perMs: 60_000 } },
  })),
  'queue/list': methodDefinition(() => ({
    summary: 'List the queues that have been set or have work, by name.',
    since: '0.2.0',
    remoteScope: 'observe',
    ...lists(Queue),
    example: {},
  })),
};
export type QueueMethods = MethodsOf<typeof queueMethods>;
