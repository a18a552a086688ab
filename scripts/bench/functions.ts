import assert from 'node:assert/strict';
import { join } from 'node:path';
import { markdownTable } from '#contract-tools';
import { run, Running, scriptArgs } from '../testing/processes.ts';
import { serve } from '../testing/host.ts';
import { until } from '../testing/scratch.ts';
import { type Findings, Samples, type Settings, type Target } from './samples.ts';

const ROWS = {
  short: ['A step of a run of 100, one at a time, µs', 0],
  long: ['A step of a run of 10,000, µs', 0],
  shortSleeping: ['A step of a run of 100, every other one a sleep of 1 ms, µs', 0],
  longSleeping: ['The same in a run of 10,000, µs', 0],
  replayMs: ['A new worker replays 10,000 steps and ends the run, ms', 0],
  addedMb: ['Heap that 10,000 waiting runs add to a worker, MB', 1],
  idleCpuPercent: ['CPU of an embedded worker with no runs, %', 1],
  cpuPercent: ['The same with 10,000 waiting runs, %', 1],
  fanOutMs: ['A fan-out to 10,000 children through a host, ms', 0],
  cancelMs: ['Cancelling a run with 10,000 open children, ms', 0],
  longestWaitMs: ['Longest wait of another client during those two, ms', 0],
} as const;

/** Functions that are long, many or wide. */
export async function functions({ folder, rounds }: Settings): Promise<Findings> {
  const samples = new Samples();
  async function measure(name: string, place: string): Promise<void> {
    const { code, stdout, stderr } = await run(process.execPath, [
      '--expose-gc',
      ...scriptArgs('scripts/bench/function-costs.ts'),
      name,
      place,
    ]);
    assert.equal(code, 0, stderr);
    for (const [figure, value] of Object.entries<number>(JSON.parse(stdout))) samples.add(figure, value);
  }
  for (let round = 0; round < rounds; round++) {
    for (const name of ['long', 'replay', 'waiting'])
      await measure(name, join(folder, `${name}-${round}.db`));
    const host = await serve(join(folder, `fan-out-${round}`, 'holon.db'));
    const bystander = new Running(process.execPath, [
      ...scriptArgs('scripts/bench/bystander.ts'),
      host.socket,
    ]);
    await until(() => bystander.stdout.includes('ready'));
    await measure('fanOut', host.socket).finally(() => bystander.child.stdin.end());
    samples.add('longestWaitMs', Number((await bystander.finished).stdout.split('\n')[1]));
    await host.stop();
  }
  const atMost = (name: string, measured: number, limit: number): Target => ({
    name,
    measured,
    bound: 'at most',
    limit,
  });
  const of = (name: keyof typeof ROWS): number => samples.median(name);
  return {
    table: markdownTable(
      ['Functions', 'Measured'],
      Object.entries(ROWS).map(([name, [what, digits]]) => [what, samples.show(name, digits)]),
    ),
    targets: [
      atMost('Replay of 10,000 steps, ms', of('replayMs'), 1000),
      atMost('A step of 10,000 against one of 100', of('long') / of('short'), 1),
      atMost('The same with a sleep in every iteration', of('longSleeping') / of('shortSleeping'), 1),
      atMost('Heap that 10,000 waiting runs add, MB', of('addedMb'), 20),
      atMost('CPU that 10,000 waiting runs add, %', of('cpuPercent') - of('idleCpuPercent'), 0.5),
      atMost('Longest wait beside a fan-out to 10,000, ms', of('longestWaitMs'), 250),
    ],
  };
}
