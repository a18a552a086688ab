import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { markdownTable } from '../markdown-table.ts';
import { bundlePeer, holon, holonTcp } from './contenders.ts';
import { type Contender, Driver } from './driver.ts';
import { type Findings, Samples, type Settings, type Target } from './samples.ts';
import { seed, workloads } from './workloads.ts';

const GOALS = 100;
const IN_FLIGHT = 256;
const STARTS_PER_ROUND = 5;
const LIBRARIES = ['json-rpc-2.0', 'jayson', 'vscode-jsonrpc', 'mcp-sdk'];

/** Holon beside the floor and the libraries. Rounds are interleaved, so that drift hits all alike. */
export async function peers({ folder, rounds, ms }: Settings): Promise<Findings> {
  const seeded = join(folder, 'peers-seed.db');
  await seed(seeded, GOALS);
  const contenders = [holon, holonTcp, ...(await Promise.all(['floor', ...LIBRARIES].map(bundlePeer)))];
  const samples = new Samples();
  for (let round = 0; round < rounds; round++) {
    for (const contender of round % 2 === 0 ? contenders : contenders.toReversed()) {
      const db = join(folder, 'peers.db');
      copyFileSync(seeded, db);
      await measure(contender, db, ms, (what, value) => samples.add(`${contender.name} ${what}`, value));
      for (const suffix of ['', '-wal', '-shm']) rmSync(db + suffix, { force: true });
    }
  }

  const table = markdownTable(
    [
      'Server',
      'Reads/s, 256 in flight',
      'Appends/s, 256 in flight',
      'Reads/s, one at a time',
      'Start, ms',
      'Peak MB',
    ],
    contenders.map(({ name }) => [
      name,
      ...['reads', 'appends', 'single', 'start', 'memory'].map((what) => samples.show(`${name} ${what}`)),
    ]),
  );
  const of = (name: string, what: string): number => samples.median(`${name} ${what}`);
  const fastest = (what: string): number => Math.max(...LIBRARIES.map((name) => of(name, what)));
  const target = (
    name: string,
    what: string,
    base: number,
    bound: Target['bound'],
    limit: number,
  ): Target => ({
    name,
    measured: of(holon.name, what) / base,
    bound,
    limit,
  });
  return {
    table,
    targets: [
      target('Reads, against the fastest library', 'reads', fastest('reads'), 'at least', 1.5),
      target('Reads, against the floor', 'reads', of('floor', 'reads'), 'at least', 0.85),
      target('Appends, against the fastest library', 'appends', fastest('appends'), 'at least', 10),
      target('Appends, against the floor', 'appends', of('floor', 'appends'), 'at least', 0.5),
      target('Reads one at a time, against the floor', 'single', of('floor', 'single'), 'at least', 0.85),
      target('Spawn to first reply, against the floor', 'start', of('floor', 'start'), 'at most', 1.6),
      target('Peak memory, against vscode-jsonrpc', 'memory', of('vscode-jsonrpc', 'memory'), 'at most', 1),
    ],
  };
}

async function measure(
  contender: Contender,
  db: string,
  ms: number,
  record: (what: string, value: number) => void,
): Promise<void> {
  const { read, append } = workloads(GOALS);
  const local = contender.wire !== 'tcp';
  for (let start = 0; local && start < STARTS_PER_ROUND; start++) {
    const spawned = performance.now();
    const driver = await Driver.start(contender, db);
    record('start', performance.now() - spawned);
    await driver.stop();
  }
  const driver = await Driver.start(contender, db);
  const warmed = async (...[workload, inFlight]: [typeof read, number]): Promise<number> => {
    await driver.rate(workload, inFlight, ms / 3);
    return driver.rate(workload, inFlight, ms);
  };
  record('reads', await warmed(read, IN_FLIGHT));
  record('single', await warmed(read, 1));
  if (local) {
    record('appends', await warmed(append, IN_FLIGHT));
    record('memory', driver.peakMegabytes());
  }
  await driver.stop();
}
