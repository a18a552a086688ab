import { join } from 'node:path';
import { markdownTable } from '#contract-tools';
import { holon } from './contenders.ts';
import { Driver } from './driver.ts';
import { type Findings, Samples, type Settings } from './samples.ts';
import { seed, workloads } from './workloads.ts';

const [SMALL, LARGE] = [100, 10_000];
const WORK = {
  lastPage: 'Last page of a log',
  list: '`goal/list`',
  status: '`runtime/status`',
  appendAnywhere: 'Append to any goal',
} as const;

/** The same calls, one at a time, on 10,000 events and on 1,000,000. */
export async function scale({ folder, rounds, ms }: Settings): Promise<Findings> {
  const pathOf = (goals: number): string => join(folder, `scale-${goals}.db`);
  for (const goals of [SMALL, LARGE]) await seed(pathOf(goals), goals);
  const keys = Object.keys(WORK) as (keyof typeof WORK)[];
  const samples = new Samples();
  // Appends last, so that the reads meet exactly the seeded events.
  for (const phase of [keys.slice(0, -1), keys.slice(-1)]) {
    for (let round = 0; round < rounds; round++) {
      for (const goals of round % 2 === 0 ? [SMALL, LARGE] : [LARGE, SMALL]) {
        const driver = await Driver.start(holon, pathOf(goals));
        for (const key of phase) {
          const workload = workloads(goals)[key];
          await driver.rate(workload, 1, ms / 4);
          samples.add(`${key} ${goals}`, 1e6 / (await driver.rate(workload, 1, ms / 2)));
        }
        await driver.stop();
      }
    }
  }
  return {
    table: markdownTable(
      ['Call', '10,000 events, µs', '1,000,000 events, µs'],
      keys.map((key) => [WORK[key], samples.show(`${key} ${SMALL}`), samples.show(`${key} ${LARGE}`)]),
    ),
    targets: keys.map((key) => ({
      name: `${WORK[key]}, time with 100 times the data`,
      measured: samples.median(`${key} ${LARGE}`) / samples.median(`${key} ${SMALL}`),
      bound: 'at most',
      limit: 1.5,
    })),
  };
}
