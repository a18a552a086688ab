import { HolonError, Runtime } from 'holon-runtime/runtime-core';

const runtime = await Runtime.open(':memory:'); // or a path, such as 'state/holon.db'
await runtime.call('runtime/initialize');

// The name decides the types of the params and of the result.
const goal = await runtime.call('goal/create', { title: 'Ship it' });
const turn = await runtime.call('turn/start', { goalId: goal.id, input: 'Go', operationId: 'first-turn' });
console.log(turn.status); // running

try {
  await runtime.call('goal/read', { id: 'missing' });
} catch (error) {
  if (!(error instanceof HolonError)) throw error;
  console.log(error.kind); // not_found
}
await runtime.close();
