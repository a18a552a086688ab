import { testWorkflows, workflow } from 'holon-runtime/workflows';

const orderV1 = workflow({ name: 'order', version: '1' }, async (ctx) => {
  await ctx.sleep('cool-off', 60_000);
  return ctx.step('ship', () => 'by post');
});

const order = workflow({ name: 'order', version: '2' }, async (ctx) => {
  await ctx.step('check-stock', () => true, { idempotent: true });
  await ctx.sleep('cool-off', 60_000);
  return ctx.step('ship', () => 'by courier');
});

// A worker has both until the last run of the first has ended.
const workflows = [orderV1, order];

const { start, advance, close } = await testWorkflows({ workflows });
const [earlier, later] = [await start(orderV1, undefined), await start(order, undefined)];
await advance(60_000);
console.log(await earlier.result()); // by post
console.log(await later.result()); // by courier
await close();
