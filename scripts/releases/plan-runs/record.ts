/**
 * `node --conditions=holon-source --import tsx scripts/releases/plan-runs/record.ts BINARY`, with the built
 * `holon.cjs` of 0.1.0. It stores the databases that this binary leaves, and what it then answers and does.
 */
import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { dumpPostgres, scratchDb, startPostgres } from '#testing';
import { finishAll, leaveStates, Machine, readAll } from './states.ts';

const binary = resolve(process.argv[2] ?? '');

async function record(name: string, db: string, dump: () => Buffer): Promise<void> {
  const machine = new Machine(binary, db);
  async function answers(): Promise<unknown> {
    const client = await machine.start();
    return readAll(client.call).finally(() => client.close());
  }
  await leaveStates(machine);
  const [at, whileLeased] = [new Date(), await answers()];
  const database = dump().toString('base64');
  // The leases last 30 seconds.
  await sleep(31_000);
  const recording = {
    database,
    at,
    whileLeased,
    afterLapse: await answers(),
    ending: await finishAll(new Machine(binary, db)),
  };
  writeFileSync(new URL(`${name}.json.gz`, import.meta.url), gzipSync(JSON.stringify(recording)));
}

const [file, cluster] = [scratchDb(), await startPostgres()];
const url = await cluster.database();

await Promise.all([
  record('sqlite', file, () => readFileSync(file)),
  record('postgres', url, () => dumpPostgres(url)),
]).finally(cluster.stop);
