import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { markdownTable } from '#contract-tools';
import { HOLON, peakMegabytes } from '../testing/processes.ts';
import type { Findings, Settings } from './samples.ts';

/** One turn in which an agent sends updates as fast as Holon takes them. A tenth of them are tool calls. */
async function flooded(folder: string, updates: number): Promise<{ perSecond: number; megabytes: number }> {
  const agent = `"${process.execPath}" cli/test/scripted-agent.mjs`;
  const args = [HOLON, 'console', '--db', join(folder, `agent-${updates}.db`), '--agent', agent, '--json'];
  const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'ignore'], timeout: 120_000 });
  const turn = (prompt: string): Promise<unknown> => (
    child.stdin.write(`${prompt}\n`), once(child.stdout, 'data')
  );
  await turn('Hello');
  const started = performance.now();
  await turn(`flood ${updates}`);
  const measured = {
    perSecond: (1000 * updates) / (performance.now() - started),
    megabytes: peakMegabytes(child.pid) ?? Number.NaN,
  };
  child.stdin.end();
  await once(child, 'exit');
  return measured;
}

export async function agent({ folder }: Settings): Promise<Findings> {
  const [short, long] = [await flooded(folder, 100_000), await flooded(folder, 500_000)];
  const rows = Object.entries({ '100,000': short, '500,000': long }).map(
    ([name, { perSecond, megabytes }]) => [name, perSecond.toFixed(0), String(megabytes)],
  );
  return {
    table: markdownTable(['Updates in one turn', 'Recorded each second', 'Peak MB'], rows),
    targets: [
      {
        name: 'Agent updates recorded each second',
        measured: long.perSecond,
        bound: 'at least',
        limit: 1000,
      },
      {
        name: 'Console, memory with 5 times the updates',
        measured: long.megabytes / short.megabytes,
        bound: 'at most',
        limit: 1.25,
      },
    ],
  };
}
