import { join } from 'node:path';
import { Runtime } from 'holon-runtime/runtime-core';
import { spawnClient } from 'holon-runtime/transport';
import { markdownTable } from '#contract-tools';
import { type Findings, Samples, type Settings } from './samples.ts';
import { seed, type Workload, workloads } from './workloads.ts';

type Call = (name: string, params: object) => Promise<Record<string, unknown>>;

const GOALS = 100;

/** What a TypeScript caller gets, with every result parsed and checked. */
export async function library({ folder, rounds, ms }: Settings): Promise<Findings> {
  const db = join(folder, 'library.db');
  await seed(db, GOALS);
  const { read, append } = workloads(GOALS);
  const callers = {
    'Embedded `runtime.call`': await Runtime.open(db),
    'Typed client over stdio': await spawnClient({ db }),
  };
  const columns: [string, Workload, number][] = [
    ['Reads/s, 256 in flight', read, 256],
    ['Appends/s, 256 in flight', append, 256],
    ['Reads/s, one at a time', read, 1],
    ['Appends/s, one at a time', append, 1],
  ];
  const samples = new Samples();
  for (let round = 0; round < rounds; round++) {
    for (const [name, { call }] of Object.entries(callers)) {
      for (const [column, workload, inFlight] of columns) {
        samples.add(name + column, await rate(call as Call, workload, inFlight, ms / 2));
      }
    }
  }
  for (const caller of Object.values(callers)) await caller.close();
  const rows = Object.keys(callers).map((name) => [
    name,
    ...columns.map(([column]) => samples.show(name + column)),
  ]);
  return { table: markdownTable(['Caller', ...columns.map(([column]) => column)], rows), targets: [] };
}

async function rate(call: Call, workload: Workload, inFlight: number, ms: number): Promise<number> {
  const started = performance.now();
  let count = 0;
  async function keepCalling(): Promise<void> {
    while (performance.now() - started < ms) {
      const index = count++;
      workload.check(await call(workload.method, workload.params(index)), index);
    }
  }
  await Promise.all(Array.from({ length: inFlight }, keepCalling));
  return (count / (performance.now() - started)) * 1000;
}
