/**
 * `node --conditions=holon-source --import tsx scripts/releases/workflow-runs/record.ts BINARY`, with the built `holon.cjs`
 * of 0.1.0. It stores a PostgreSQL database in which that binary has left workflow runs open. Then it upgrades the
 * database under the running binary, and checks that this is refused from then on and changes nothing.
 */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Runtime } from 'holon-runtime/runtime-core';
import { dumpPostgres, note, refusal, startPostgres } from '#testing';
import { Machine } from '../plan-runs/states.ts';

const cluster = await startPostgres();
const url = await cluster.database();
const earlier = await new Machine(resolve(process.argv[2] ?? ''), url).start();
const { call } = earlier;

await call('workspace/create', { id: 'w', name: 'Root', root: '/' });
await call('goal/create', { id: 'g', title: 'Upgrade', workspaceId: 'w' });
const steps = [
  { key: 'work', kind: 'external' as const, input: { $from: '/input' } },
  { key: 'gate', kind: 'human-gate' as const, prompt: 'Go on?', dependsOn: ['work'] },
  { key: 'event', kind: 'wait-for-event' as const, dependsOn: ['gate'] },
];
await call('workflow-definition/create', { id: 'd', name: 'Three', steps });
const claimTokens: Record<string, string> = {};
for (const [done, id] of ['ready', 'running', 'at-gate', 'at-event'].entries()) {
  await call('workflow-run/create', { id, definitionId: 'd', goalId: 'g', input: id, operationId: id });
  if (done < 1) continue;
  const { claim } = await call('workflow-run/claim-step', { id, workerId: 'w' });
  const claimToken = (claimTokens[id] = claim?.claimToken as string);
  if (done > 1)
    await call('workflow-run/set-step-status', { id, stepKey: 'work', claimToken, status: 'succeeded' });
  if (done > 2) await call('workflow-run/complete-human-gate', { id, stepKey: 'gate', decision: 'approve' });
}
const recording = { database: dumpPostgres(url).toString(), at: new Date(), claimTokens };
writeFileSync(new URL('postgres.json.gz', import.meta.url), gzipSync(JSON.stringify(recording)));

const waiting = refusal(
  call('workflow-run/claim-step', { workerId: 'w', queue: 'none', waitMs: 20_000 }),
  'unsupported_version',
);
await (await Runtime.open(url, { config: false })).close();
const upgraded = dumpPostgres(url);
const report = {
  id: 'running',
  stepKey: 'work',
  claimToken: claimTokens.running as string,
  status: 'succeeded',
} as const;
await Promise.all([
  waiting,
  refusal(call('workflow-run/set-step-status', report), 'unsupported_version'),
  refusal(call('session-event/append', { goalId: 'g', events: [note(0)] }), 'unsupported_version'),
  refusal(call('goal/read', { id: 'g' }), 'unsupported_version'),
]);
assert.deepEqual(dumpPostgres(url), upgraded);
await earlier.close();
await cluster.stop();
