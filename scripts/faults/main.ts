/** `npm run faults`: the long form of what `scripts/test/faults.test.ts` runs. It stops at the first fault. */
import assert from 'node:assert/strict';
import { SEED, startPostgres, withoutPostgres, withoutSmallDisk, withoutStandby } from '#testing';
import { contention } from './contention.ts';
import { cuts } from './cuts.ts';
import { deafClient, endlessLine } from './floods.ts';
import { functions } from './functions.ts';
import { kills } from './kills.ts';
import { fullDiskAfterEffect, lockAfterEffect } from './outcomes.ts';
import { sharedDatabase } from './postgres.ts';
import { workflows } from './workflows.ts';
import { writers } from './writers.ts';

console.log('ok ', await kills(200));
console.log('ok ', await writers(2000));
console.log('ok ', await workflows(500));
console.log('ok ', await functions(500));
console.log('ok ', await lockAfterEffect());
console.log(withoutSmallDisk() ? `skip ${withoutSmallDisk()}` : `ok  ${await fullDiskAfterEffect()}`);
console.log('ok ', await endlessLine(1024));
console.log('ok ', await deafClient(500_000, 200, 5));
console.log('ok ', await deafClient(1000, 2_000_000, 5));

if (withoutPostgres) console.log(`skip ${withoutPostgres}`);
else {
  const cluster = await startPostgres();
  console.log('ok  PostgreSQL:', await kills(50, await cluster.database()));
  console.log('ok  PostgreSQL:', await writers(500, await cluster.database()));
  console.log('ok  PostgreSQL:', await workflows(100, await cluster.database()));
  console.log('ok  PostgreSQL:', await functions(200, await cluster.database()));
  console.log('ok  PostgreSQL:', await cuts(1000, await cluster.database()));
  console.log('ok  PostgreSQL:', await sharedDatabase(cluster, 1000));
  await cluster.stop();
}

if (withoutStandby) console.log(`skip ${withoutStandby}`);
else {
  const { faults, summary } = await contention({ seed: SEED, seconds: 60 });
  assert.deepEqual(faults, []);
  console.log('ok  PostgreSQL:', summary);
  const planted = await contention({ seed: SEED, seconds: 10, removesLock: true });
  assert.match(planted.faults.join('\n'), /over its limit/);
  console.log(
    'ok  PostgreSQL, with the locks of queues and keys removed, the checker says:',
    planted.faults.join('; '),
  );
}
