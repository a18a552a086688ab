/** How the work that gets done on PostgreSQL grows with the number of processes, at a distance from the server. */
import assert from 'node:assert/strict';
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { markdownTable } from '#contract-tools';
import { type Cluster, startPostgres, withoutPostgres } from '../testing/postgres.ts';
import { scriptArgs } from '../testing/processes.ts';
import { relayTo } from '../testing/relay.ts';
import { type Findings, Samples, type Settings, type Target } from './samples.ts';

/** For each process, so that its start and its tail weigh the same however many there are. */
const RUNS = 150;
/** Until then most of the time goes on compiling the code, in each process anew. */
const WARM_UP_RUNS = 600;
const STEPS = 5;
const AT_ONCE = 10;
const ENGINES = {
  functions: 'A function’s idempotent steps',
  graphs: 'A graph’s steps',
  appends: 'Appends, a goal for each process',
  dbos: 'DBOS’s steps',
};
const CELLS = [
  [5, 1],
  [5, 4],
  [20, 1],
  [20, 4],
  [20, 8],
] as const;

function untilIdle(child: ChildProcess, onCount: (count: number) => void = () => {}): Promise<void> {
  return new Promise((resolve, reject) => {
    child.removeAllListeners('message').once('exit', () => reject(new Error('A worker has exited.')));
    child.on('message', (message) => (message === 'idle' ? resolve() : onCount(message as number)));
  });
}

async function pass(children: readonly ChildProcess[], runs: number, atOnce: number): Promise<number> {
  const [counts, total] = [children.map(() => 0), children.length * runs * STEPS];
  const sum = (): number => counts.reduce((a, b) => a + b);
  await Promise.all(
    children.map((child, at) => {
      child.send({ runs, atOnce });
      return untilIdle(child, (count) => {
        const wasShort = sum() < total;
        counts[at] = count;
        if (wasShort && sum() >= total) for (const each of children) each.send('stop');
      });
    }),
  );
  assert.equal(sum(), total, 'A step was done twice.');
  return total;
}

async function measure(
  cluster: Cluster,
  engine: string,
  processes: number,
  rounds: number,
  samples: Samples,
): Promise<void> {
  const relay = await relayTo(await cluster.database());
  const [script = ''] = scriptArgs('scripts/bench/growth-worker.ts');
  const children: ChildProcess[] = [];
  async function timed(cell: string, delayMs: number, runs: number, atOnce: number): Promise<void> {
    relay.delayMs = delayMs;
    const [started, tripsBefore] = [performance.now(), relay.roundTrips];
    const steps = await pass(children, runs, atOnce);
    samples.add(cell, (steps / (performance.now() - started)) * 1000);
    samples.add(`${cell} trips`, (relay.roundTrips - tripsBefore) / steps);
    await sleep(100);
  }
  try {
    while (children.length < processes) {
      children.push(fork(script, [engine, relay.url], { execArgv: [], timeout: 900_000 }));
      await untilIdle(children.at(-1) as ChildProcess);
    }
    await pass(children, WARM_UP_RUNS, AT_ONCE);
    for (let round = 0; round < rounds; round++)
      for (const [delayMs] of CELLS.filter((cell) => cell[1] === processes))
        await timed(`${engine} ${delayMs} ${processes}`, delayMs, RUNS, AT_ONCE);
    if (processes === 1) await timed(`${engine} alone`, 5, 20, 1);
  } finally {
    await Promise.all(children.map(async (child) => child.kill('SIGKILL') && once(child, 'exit')));
    await relay.close();
  }
}

export async function growth({ rounds, only = '' }: Settings): Promise<Findings> {
  if (withoutPostgres) return { table: `Not measured: ${withoutPostgres}.`, targets: [] };
  const cluster = await startPostgres();
  const samples = new Samples();
  try {
    for (const processes of new Set(CELLS.map((cell) => cell[1])))
      for (const engine of Object.keys(ENGINES))
        if (`${engine} ${processes}`.includes(only))
          await measure(cluster, engine, processes, rounds, samples);
  } finally {
    await cluster.stop();
  }
  const atLeast = (name: string, cell: string, against: string, limit: number): Target => ({
    name,
    measured: samples.median(cell) / samples.median(against),
    bound: 'at least',
    limit,
  });
  const rows = (cells: (engine: string) => string[]): string[][] =>
    Object.entries(ENGINES).map(([engine, name]) => [name, ...cells(engine)]);
  return {
    table: [
      markdownTable(
        ['Each second', ...CELLS.map(([delayMs, processes]) => `${processes} at ${delayMs} ms`)],
        rows((engine) => CELLS.map((cell) => samples.show(`${engine} ${cell.join(' ')}`))),
      ),
      markdownTable(
        ['Round trips for each', 'One at a time', `${AT_ONCE} at once`],
        rows((engine) => [samples.show(`${engine} alone trips`, 2), samples.show(`${engine} 20 1 trips`, 2)]),
      ),
    ].join('\n\n'),
    targets: [
      ...['functions', 'graphs', 'appends'].map((engine) =>
        atLeast(`Four processes against one at 20 ms, ${engine}`, `${engine} 20 4`, `${engine} 20 1`, 3),
      ),
      ...['functions', 'graphs'].map((engine) =>
        atLeast(`Four workers against DBOS’s four at 5 ms, ${engine}`, `${engine} 5 4`, 'dbos 5 4', 2),
      ),
    ],
  };
}
