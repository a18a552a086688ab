import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SEED, startPostgres, withoutPostgres, withoutStandby } from '#testing';
import { contention } from '../../faults/contention.ts';
import { cuts } from '../../faults/cuts.ts';
import { kills } from '../../faults/kills.ts';
import { sharedDatabase } from '../../faults/postgres.ts';
import { writers } from '../../faults/writers.ts';

test('kills, racing writers, broken connections and a crash of the server lose and double nothing', {
  skip: withoutPostgres,
}, async (t) => {
  const cluster = await startPostgres();
  t.after(cluster.stop);
  t.diagnostic(await kills(5, await cluster.database()));
  t.diagnostic(await writers(50, await cluster.database()));
  t.diagnostic(await cuts(30, await cluster.database()));
  t.diagnostic(await sharedDatabase(cluster, 100));
});

test('eight processes that contend under kills, cuts and a failover leave a sound history', {
  skip: withoutStandby,
}, async (t) => {
  const { faults, summary } = await contention({ seed: SEED, seconds: 12 });
  t.diagnostic(summary);
  assert.deepEqual(faults, []);
});

test('the checker notices when a lock is removed', { skip: withoutStandby }, async () => {
  const { faults } = await contention({ seed: SEED, seconds: 10, removesLock: true });
  assert.match(faults.join('\n'), /over its limit/);
});
