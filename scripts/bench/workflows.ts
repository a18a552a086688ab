import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import type { Claim, StepDefinition } from 'holon-runtime/protocol';
import { Runtime } from 'holon-runtime/runtime-core';
import { markdownTable } from '#contract-tools';
import { scriptArgs } from '../testing/processes.ts';
import { type Findings, percentile, Samples, type Settings, type Target } from './samples.ts';

export const CONCURRENCIES = [10, 100];

/** The steps per second of one engine of `engines.ts`. */
export function stepRate(node: string, engine: string, db: string, concurrency: number): number {
  const args = ['--no-warnings', ...scriptArgs('scripts/bench/engines.ts'), engine, db, String(concurrency)];
  return Number(execFileSync(node, args, { encoding: 'utf8', timeout: 120_000 }));
}

/** Engines are compared at the concurrency that suits each. */
export function bestRate(samples: Samples, engine: string): number {
  return Math.max(...CONCURRENCIES.map((n) => samples.median(engine + n)));
}

export function rateTable(
  heading: string,
  engines: readonly (readonly [engine: string, name: string, ...unknown[]])[],
  samples: Samples,
): string {
  return markdownTable(
    [heading, ...CONCURRENCIES.map((n) => `Steps/s, ${n} at once`)],
    engines.map(([engine, name]) => [name, ...CONCURRENCIES.map((n) => samples.show(engine + n))]),
  );
}

export async function workflows(settings: Settings): Promise<Findings> {
  const parts = [throughput(settings), await costs(settings)];
  return {
    table: parts.map(({ table }) => table).join('\n\n'),
    targets: parts.flatMap(({ targets }) => targets),
  };
}

function throughput({ folder, rounds }: Settings): Findings {
  // OpenWorkflow needs `node:sqlite`. Holon stays on the Node that its SQLite module was built for.
  const newNode = process.env.HOLON_BENCH_NODE ?? process.execPath;
  const version = execFileSync(newNode, ['-p', 'process.versions.node'], { encoding: 'utf8' }).trim();
  const compared = Number.parseInt(version, 10) >= 22;
  const engines = [
    ['idempotent', 'A function’s idempotent steps, embedded', process.execPath],
    ['guarded', 'A function’s guarded steps, embedded', process.execPath],
    ['idempotentStdio', 'A function’s idempotent steps, over stdio', process.execPath],
    ['embedded', 'A graph, embedded', process.execPath],
    ['stdio', 'A graph, worker over stdio', process.execPath],
    ...(compared ? [['openWorkflow', `OpenWorkflow on SQLite, Node ${version}`, newNode] as const] : []),
  ] as const;
  const samples = new Samples();
  for (let round = 0; round < rounds; round++) {
    for (const [engine, , node] of engines) {
      for (const n of CONCURRENCIES)
        samples.add(engine + n, stepRate(node, engine, join(folder, `${engine}-${n}-${round}.db`), n));
    }
  }
  const table = rateTable('Engine', engines, samples);
  const alone = '\n\nOpenWorkflow was not measured: it needs Node 22 or later. Set HOLON_BENCH_NODE to one.';
  const against = (engine: string, what: string, limit: number): Target => ({
    name: `${what}, against OpenWorkflow`,
    measured: bestRate(samples, engine) / bestRate(samples, 'openWorkflow'),
    bound: 'at least',
    limit,
  });
  return {
    table: compared ? table : table + alone,
    targets: [
      against('idempotent', 'A function’s idempotent steps', 5),
      against('guarded', 'A function’s guarded steps', 3),
      against('embedded', 'A graph’s steps', 3),
    ],
  };
}

const external = (n: number, dependsOn: string[]): StepDefinition => ({
  key: `s${n}`,
  kind: 'external',
  dependsOn,
});
const chain = (length: number): StepDefinition[] =>
  Array.from({ length }, (_, n) => external(n, n ? [`s${n - 1}`] : []));

async function opened(path: string): Promise<Runtime> {
  const runtime = await Runtime.open(path);
  await runtime.call('runtime/initialize');
  const definitions = {
    one: chain(1),
    short: chain(10),
    long: chain(1000),
    wide: [
      ...Array.from({ length: 999 }, (_, n) => external(n, [])),
      external(
        999,
        chain(999).map(({ key }) => key),
      ),
    ],
    event: [{ key: 'event', kind: 'wait-for-event' } as const, external(0, ['event'])],
  };
  for (const [id, steps] of Object.entries(definitions))
    await runtime.call('workflow-definition/create', { id, name: id, steps });
  return runtime;
}

function report({ call }: Runtime, claim: Claim | null): Promise<unknown> {
  const { workflowRunId: id, stepKey, claimToken } = claim as Claim;
  return call('workflow-run/set-step-status', { id, stepKey, claimToken, status: 'succeeded' });
}

/** Takes 1,000 steps one at a time, and returns the median microseconds of a claim and of a report. */
async function stepThrough(runtime: Runtime, definitionId: string, runs: number): Promise<[number, number]> {
  for (let n = 0; n < runs; n++) await runtime.call('workflow-run/create', { definitionId });
  const [claims, reports]: [number[], number[]] = [[], []];
  for (let n = 0; n < 1000; n++) {
    const started = performance.now();
    const { claim } = await runtime.call('workflow-run/claim-step', { workerId: 'bench' });
    const claimed = performance.now();
    await report(runtime, claim);
    claims.push(claimed - started);
    reports.push(performance.now() - claimed);
  }
  return [percentile(claims, 50) * 1000, percentile(reports, 50) * 1000];
}

async function costs({ folder, rounds }: Settings): Promise<Findings> {
  const aged = await opened(join(folder, 'aged.db'));
  for (let finished = 0; finished < 100_000; finished += 1000) {
    const times = Array.from({ length: 1000 });
    await Promise.all(times.map(() => aged.call('workflow-run/create', { definitionId: 'one' })));
    await Promise.all(
      times.map(async () =>
        report(aged, (await aged.call('workflow-run/claim-step', { workerId: 'bench' })).claim),
      ),
    );
  }
  const samples = new Samples();
  for (let round = 0; round < rounds; round++) {
    const fresh = await opened(join(folder, `fresh-${round}.db`));
    for (const [name, runtime, definitionId, runs] of [
      ['short', fresh, 'short', 100],
      ['aged', aged, 'short', 100],
      ['long', fresh, 'long', 1],
      ['wide', fresh, 'wide', 1],
    ] as const) {
      const [claim, transition] = await stepThrough(runtime, definitionId, runs);
      samples.add(`${name} claim`, claim);
      samples.add(`${name} report`, transition);
    }
    const delays: number[] = [];
    for (let n = 0; n < 200; n++) {
      const claiming = fresh.call('workflow-run/claim-step', { workerId: 'bench', waitMs: 10_000 });
      const { id } = await fresh.call('workflow-run/create', { definitionId: 'event' });
      const started = performance.now();
      const [{ claim }] = await Promise.all([
        claiming,
        fresh.call('workflow-run/deliver-wait-event', { id, event: { type: 'go' } }),
      ]);
      delays.push(performance.now() - started);
      await report(fresh, claim);
    }
    samples.add('event', percentile(delays, 99));
    await fresh.close();
  }
  await aged.close();

  const ratio = (name: string, call: string): number =>
    samples.median(`${name} ${call}`) / samples.median(`short ${call}`);
  const rows = Object.entries({
    short: 'Runs of 10 steps',
    long: 'A chain of 1,000 steps',
    wide: '999 parallel steps and their join',
    aged: 'Runs of 10 steps, beside 100,000 finished runs',
  }).map(([name, what]) => [what, samples.show(`${name} claim`), samples.show(`${name} report`)]);
  return {
    table: markdownTable(['One call at a time', 'Claim, µs', 'Report, µs'], rows),
    targets: [
      {
        name: 'Event delivered to next step claimed, ms (p99)',
        measured: samples.median('event'),
        bound: 'at most',
        limit: 10,
      },
      {
        name: 'Transition, 1,000 steps against 10',
        measured: Math.max(ratio('long', 'report'), ratio('wide', 'report')),
        bound: 'at most',
        limit: 1.5,
      },
      {
        name: 'Claim, 100,000 finished runs against none',
        measured: ratio('aged', 'claim'),
        bound: 'at most',
        limit: 1.5,
      },
    ],
  };
}
