/** That a claim which runs out of time among runs that cannot start goes on to the work behind them. */
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { runtimeWithGoal, scratchDb, startPostgres, withoutPostgres } from '#testing';

let cluster;
before(async () => (cluster = withoutPostgres ? undefined : await startPostgres()));
after(() => cluster?.stop());

const databases = [
  { database: 'SQLite', skip: false, make: scratchDb },
  { database: 'PostgreSQL', skip: withoutPostgres, make: () => cluster.database() },
];
const claims = [
  { method: 'workflow-run/claim-step', workflow: { definitionId: 'd' }, wanted: {} },
  { method: 'function-run/claim', workflow: { function: 'f' }, wanted: { functions: [{ name: 'f' }] } },
];

for (const { database, skip, make } of databases)
  for (const { method, workflow, wanted } of claims)
    test(`${method} on ${database} finds a run behind many that wait for a key`, { skip }, async (t) => {
      let now = Date.parse('2030-01-01T00:00:00Z');
      const { call } = await runtimeWithGoal(t, await make(), { clock: () => new Date(now++) });
      await call('workflow-definition/create', {
        id: 'd',
        name: 'D',
        steps: [{ key: 'a', kind: 'external' }],
      });
      const create = (params) => call('workflow-run/create', { ...workflow, ...params });
      async function claim(operationId) {
        const result = await call(method, { ...wanted, workerId: 'w', leaseMs: 3_600_000, operationId });
        return result.claim ?? result.claims?.[0];
      }
      // A run that starts later asks for its key only when a claim comes to it.
      const startAt = '2030-01-02T00:00:00.000Z';
      await Promise.all(Array.from({ length: 1000 }, () => create({ concurrencyKey: 'k', startAt })));
      now = Date.parse('2030-01-03T00:00:00Z');
      await create({ id: 'free' });
      assert(await claim('holder'));

      const [first, next, repeat] = await Promise.all([claim('once'), claim('next'), claim('once')]);
      assert.equal(first?.workflowRunId, 'free');
      assert.equal(next, undefined);
      assert.deepEqual(repeat, first);
    });
