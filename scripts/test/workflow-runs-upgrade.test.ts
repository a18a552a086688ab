import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { Runtime } from 'holon-runtime/runtime-core';
import { sqlOn, startPostgres, withoutPostgres as skip } from '#testing';

test('on PostgreSQL, the workflow runs that 0.1.0 left open go on, with their claims and receipts', {
  skip,
}, async (t) => {
  const { database, at, claimTokens } = JSON.parse(
    gunzipSync(readFileSync('scripts/releases/workflow-runs/postgres.json.gz')),
  );
  const cluster = await startPostgres();
  t.after(cluster.stop);
  const url = await cluster.database();
  await sqlOn(url, database);
  const runtimes = await Promise.all(
    [0, 1, 2].map(() => Runtime.open(url, { config: false, clock: () => new Date(at) })),
  );
  t.after(() => Promise.all(runtimes.map((one) => one.close())));
  const [{ call }] = runtimes;

  const again = { id: 'ready', definitionId: 'd', goalId: 'g', input: 'ready', operationId: 'ready' };
  assert.equal((await call('workflow-run/create', again)).id, 'ready');
  const answers = await Promise.all(
    runtimes.map((one) => one.call('workflow-run/claim-step', { workerId: 'w' })),
  );
  const claims = answers.flatMap(({ claim }) => claim ?? []);
  assert.deepEqual(
    claims.map(({ input }) => input),
    ['ready'],
  );
  claimTokens.ready = claims[0].claimToken;
  for (const [done, id] of ['ready', 'running', 'at-gate', 'at-event'].entries()) {
    if (done < 2)
      await call('workflow-run/set-step-status', {
        id,
        stepKey: 'work',
        claimToken: claimTokens[id],
        status: 'succeeded',
      });
    if (done < 3)
      await call('workflow-run/complete-human-gate', { id, stepKey: 'gate', decision: 'approve' });
    await call('workflow-run/deliver-wait-event', { id, event: { type: 'go' } });
    const { status, steps } = await call('workflow-run/read', { id });
    assert.deepEqual([status, steps[0].attempts], ['succeeded', 1]);
  }
});
