/** One of the processes that `workflows.ts` kills: a worker behind its own server, or an embedded executor. */
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Capability, Runtime } from 'holon-runtime/runtime-core';
import { runWorker, spawnClient } from 'holon-runtime/transport';
import { packageFile } from '#protocol';

const LEASE_MS = 400;
const [role, db = '', ledger = ''] = process.argv.slice(2);
// Its parent holds the other end, so it cannot outlive that.
process.stdin.on('end', () => process.exit()).resume();

/** The side effect, with time on both sides of it for a kill to land in. */
async function act(input: unknown): Promise<void> {
  const { run, step } = input as { run: string; step: string };
  await sleep(2);
  appendFileSync(ledger, `${run} ${step}\n`);
  await sleep(25);
}

if (role === 'worker') {
  const holon = await spawnClient({
    command: 'sh',
    // The server says its process id, so that it can be killed apart from its worker.
    args: [
      '-c',
      'echo $$ >&2; exec "$@"',
      'sh',
      process.execPath,
      packageFile('cli/dist/holon.cjs'),
      'transport',
      'stdio',
    ],
    db,
    onStderr: (text) => process.stdout.write(text),
  });
  const working = runWorker(holon, {
    concurrency: 8,
    leaseMs: LEASE_MS,
    handler: ({ input }) => act(input),
    onRefused() {},
  });
  await working.catch(() => process.exit());
} else {
  const record: Capability = {
    key: 'record',
    description: '',
    effect: 'irreversible',
    inputSchema: {},
    run: act,
  };
  const runtime = await Runtime.open(db, { config: false, autonomy: 'unrestricted', capabilities: [record] });
  console.log(process.pid);
  for (; ; await sleep(50)) {
    const { items } = await runtime.call('workflow-run/list', { status: 'running', limit: 40 });
    // One may have ended since it was listed.
    await Promise.allSettled(
      items.map(({ id }) => runtime.call('workflow-run/execute-ready', { id, leaseMs: LEASE_MS })),
    );
  }
}
