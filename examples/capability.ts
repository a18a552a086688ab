import { Runtime } from 'holon-runtime/runtime-core';

const runtime = await Runtime.open(':memory:', {
  autonomy: 'selective',
  capabilities: [
    {
      key: 'cache/clear',
      description: 'Empty one cache.',
      effect: 'reversible',
      inputSchema: { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] },
      run: ({ name }: { name: string }) => ({ cleared: name }),
    },
  ],
});
await runtime.call('runtime/initialize');

const goal = await runtime.call('goal/create', { title: 'Tidy up', autoEndToEnd: true });
const steps = [{ key: 'clear', title: 'Clear it', capability: 'cache/clear', input: { name: 'pages' } }];
const plan = await runtime.call('plan/create', { goalId: goal.id, title: 'Clear the cache', steps });
const { id } = await runtime.call('run/create', { planId: plan.id });
console.log((await runtime.call('run/execute', { id })).status); // succeeded
await runtime.close();
