import { method, Type } from 'holon-runtime/protocol';
import { Runtime } from 'holon-runtime/runtime-core';

const runtime = await Runtime.open(':memory:', {
  methods: {
    'chat/open': method({
      summary: 'Create a goal and start its first turn.',
      effect: 'write',
      params: Type.Object({ prompt: Type.String() }),
      result: Type.Object({ goalId: Type.String(), turnId: Type.String() }),
      example: { prompt: 'Hello' },
    }),
  },
  handlers: {
    // Both calls commit together, or neither does.
    async 'chat/open'({ prompt }, { call }) {
      const goal = await call('goal/create', { title: prompt.slice(0, 60) });
      const turn = await call('turn/start', { goalId: goal.id, input: prompt });
      return { goalId: goal.id, turnId: turn.id };
    },
  },
});

await runtime.call('runtime/initialize');
const first = await runtime.call('chat/open', { prompt: 'Hello', operationId: 'hello' });
const again = await runtime.call('chat/open', { prompt: 'Hello', operationId: 'hello' });
console.log(first.goalId === again.goalId); // true
await runtime.close();
