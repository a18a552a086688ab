import { test } from 'node:test';
import { without, withoutSmallDisk } from '#testing';
import { deafClient, endlessLine } from '../faults/floods.ts';
import { functions } from '../faults/functions.ts';
import { kills } from '../faults/kills.ts';
import { fullDiskAfterEffect, lockAfterEffect } from '../faults/outcomes.ts';
import { workflows } from '../faults/workflows.ts';
import { writers } from '../faults/writers.ts';

// Each scenario asserts its own outcome. `npm run faults` runs them at full size.
test('SIGKILL under pipelined writes loses and doubles nothing', async (t) => t.diagnostic(await kills(10)));
test('eight processes write one log', async (t) => t.diagnostic(await writers(200)));
test('killed workers and servers repeat no step in silence', async (t) => t.diagnostic(await workflows(40)));
test('nor do killed workers of functions, in either language', { skip: without('python3') }, async (t) =>
  t.diagnostic(await functions(40)),
);
test('an endless line costs bounded memory', async (t) => t.diagnostic(await endlessLine(1024)));
test('5,000 unread replies are all kept', async (t) => t.diagnostic(await deafClient(5000, 1000, 2)));
test('large unread replies cost bounded memory', async (t) =>
  t.diagnostic(await deafClient(200, 2_000_000, 2)));
test('an outcome waits for the write lock', async (t) => t.diagnostic(await lockAfterEffect()));
test('an outcome waits for room on the disk', { skip: withoutSmallDisk() }, async (t) =>
  t.diagnostic(await fullDiskAfterEffect()),
);
