/** The TypeScript worker that `functions.ts` kills, with the runtime embedded in it. */
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Runtime } from 'holon-runtime/runtime-core';
import { runWorkflows, type StepContext, workflow } from 'holon-runtime/workflows';

const [db = '', ledger = ''] = process.argv.slice(2);
// Its parent holds the other end, so it cannot outlive that.
process.stdin.on('end', () => process.exit()).resume();

/** The side effect, with time on both sides of it for a kill to land in. */
async function act({ idempotencyKey }: StepContext): Promise<void> {
  await sleep(2);
  appendFileSync(ledger, `${idempotencyKey}\n`);
  await sleep(25);
}

const parcel = workflow({ name: 'parcel' }, (ctx) => ctx.step('pack', act));
const order = workflow({ name: 'order' }, async (ctx, fails: boolean) => {
  await ctx.step('prepare', act, { idempotent: true });
  await Promise.all([
    ctx.step('charge', act, { undo: (_, step) => act(step) }),
    ctx.child('parcel', parcel, undefined),
  ]);
  await ctx.sleep('pause', 20);
  if (fails) throw new Error('Planned.');
  await ctx.step('ship', act);
});

const holon = await Runtime.open(db, { config: false });
console.log('ready');
await runWorkflows(holon, { workflows: [order, parcel], concurrency: 8, leaseMs: 600 });
