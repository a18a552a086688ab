import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testWorkflows, workflow } from 'holon-runtime/workflows';

const WEEK = 7 * 24 * 60 * 60 * 1000;

const trial = workflow({ name: 'trial' }, (ctx) =>
  ctx.waitForEvent('payment', { eventType: 'paid', timeoutMs: WEEK }).then(
    () => 'paid',
    () => 'expired',
  ),
);

await test('a trial expires after a week', async (t) => {
  const { start, advance, close } = await testWorkflows({ workflows: [trial] });
  t.after(close);
  const run = await start(trial, undefined);
  await advance(WEEK);
  assert.equal(await run.result(), 'expired');
});
