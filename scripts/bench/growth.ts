/** How the work that gets done on PostgreSQL grows with the number of processes, at a distance from the server. */
import assert from 'node:assert/strict';
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { markdownTable } from '#contract-tools';
import { type Cluster, startPostgres, withoutPostgres } from '../testing/postgres.ts';
import { scriptArgs } from '../testing/processes.ts';
import { relayTo } from '../testing/relay.ts';
import { type Findings, Samples, type Settings, type Target } from './samples.ts';

/** For each process, so that its start and its tail weigh the same however many there are. */
const RUNS = 200;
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
  [20, 2],
  [20, 4],
  [20, 8],
] as const;

interface Setup {
  readonly engine: string;
  readonly delayMs: number;
  readonly processes: number;
  readonly atOnce: number;
  readonly runs: number;
}

function untilIdle(child: ChildProcess, onCount: (count: number) => void = () => {}): Promise<void> {
  return new Promise((resolve, reject) => {
    child.removeAllListeners('message').once('exit', () => reject(new Error('A worker has exited.')));
    child.on('message', (message) => (message === 'idle' ? resolve() : onCount(message as number)));
  });
}

async function pass(children: readonly ChildProcess[], runs: number): Promise<number> {
  const [counts, total] = [children.map(() => 0), children.length * runs * STEPS];
  const sum = (): number => counts.reduce((a, b) => a + b);
  await Promise.all(
    children.map((child, at) => {
      child.send(runs);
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

/** The second of two passes, when connections are open and the code is compiled. */
async function measure(
  cluster: Cluster,
  { engine, delayMs, processes, atOnce, runs }: Setup,
): Promise<[rate: number, trips: number]> {
  const relay = await relayTo(await cluster.database(), delayMs);
  const [script = ''] = scriptArgs('scripts/bench/growth-worker.ts');
  const children: ChildProcess[] = [];
  try {
    while (children.length < processes) {
      children.push(fork(script, [engine, relay.url, String(atOnce)], { execArgv: [], timeout: 300_000 }));
      await untilIdle(children.at(-1) as ChildProcess);
    }
    await pass(children, runs);
    const [started, tripsBefore] = [performance.now(), relay.roundTrips];
    const steps = await pass(children, runs);
    return [(steps / (performance.now() - started)) * 1000, (relay.roundTrips - tripsBefore) / steps];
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
    for (let round = 0; round < rounds; round++) {
      for (const engine of Object.keys(ENGINES)) {
        for (const [delayMs, processes] of CELLS) {
          const cell = `${engine} ${delayMs} ${processes}`;
          if (!cell.includes(only)) continue;
          const [rate, trips] = await measure(cluster, {
            engine,
            delayMs,
            processes,
            atOnce: AT_ONCE,
            runs: RUNS,
          });
          samples.add(cell, rate);
          samples.add(`${cell} trips`, trips);
        }
        if (!engine.includes(only)) continue;
        const [, trips] = await measure(cluster, { engine, delayMs: 5, processes: 1, atOnce: 1, runs: 20 });
        samples.add(`${engine} alone`, trips);
      }
    }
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
        ['Each second', ...CELLS.map(([delayMs, processes]) => `${delayMs} ms, ${processes}`)],
        rows((engine) => CELLS.map((cell) => samples.show(`${engine} ${cell.join(' ')}`))),
      ),
      markdownTable(
        ['Round trips for each', 'One at a time', `${AT_ONCE} at once`],
        rows((engine) => [samples.show(`${engine} alone`, 2), samples.show(`${engine} 20 1 trips`, 2)]),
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
