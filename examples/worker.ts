import { runWorker, spawnClient } from 'holon-runtime/transport';

const holon = await spawnClient({ db: 'holon.db' });
const { id: definitionId } = await holon.call('workflow-definition/create', {
  name: 'Greet',
  steps: [{ key: 'greet', kind: 'external', queue: 'mail', input: { $from: '/input/name' } }],
});
const { id } = await holon.call('workflow-run/create', { definitionId, input: { name: 'world' } });

const stop = new AbortController();
const working = runWorker(holon, {
  queue: 'mail',
  concurrency: 4,
  signal: stop.signal,
  handler: ({ input }) => `Hello-${String(input)}`,
});

const run = await holon.call('workflow-run/read', { id, stepKey: 'greet', waitMs: 10_000 });
console.log(run.output); // Hello-world
stop.abort();
await working;
await holon.close();
