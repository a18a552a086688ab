import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { contractSchemas } from 'holon-runtime/contract-tools';
import { method, Type } from 'holon-runtime/rpc';
import { markdownTable } from '#contract-tools';
import { type Findings, Samples, type Settings } from './samples.ts';

const HOLON = resolve('cli/dist/holon.cjs');
const WARM_UP_TURNS = 4;
const CALLERS = {
  bare: 'A bare `json.dumps` and `readline` loop',
  blocking: '`holon.spawn`',
  asyncio: '`holon.aio.spawn`',
};

/** The Python clients beside a bare loop, and how long `contract test` takes. */
export async function contractTools({ folder, rounds, ms }: Settings): Promise<Findings> {
  const samples = new Samples();
  const args = [
    'scripts/bench/python_calls.py',
    process.execPath,
    HOLON,
    join(folder, 'python.db'),
    String(WARM_UP_TURNS + 4 * rounds),
    String(ms / 4000),
  ];
  const turns = execFileSync('python3', args, {
    encoding: 'utf8',
    env: { ...process.env, PYTHONPATH: 'python/src' },
    timeout: 300_000,
  });
  for (const turn of turns.trim().split('\n').slice(WARM_UP_TURNS))
    for (const [name, rate] of Object.entries<number>(JSON.parse(turn))) samples.add(name, rate);

  const params = Type.Object({ id: Type.String(), limit: Type.Optional(Type.Integer()) });
  const one = method({ summary: 'Read.', effect: 'read', params, result: params, example: { id: 'a' } });
  const methods = Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`thing${n}/read`, one]));
  const source = join(folder, 'twenty.json');
  writeFileSync(source, JSON.stringify(contractSchemas({ name: 'twenty', version: '1', methods }).openrpc));
  for (let round = 0; round < rounds; round++) {
    const started = performance.now();
    execFileSync(
      process.execPath,
      [HOLON, 'contract', 'test', source, '--', process.execPath, HOLON, 'contract', 'mock', source],
      { stdio: 'ignore' },
    );
    samples.add('test', (performance.now() - started) / 1000);
  }

  return {
    table: markdownTable(
      ['From Python', 'Reads/s, one at a time'],
      Object.entries(CALLERS).map(([name, label]) => [label, samples.show(name)]),
    ),
    targets: [
      {
        name: 'The Python client, against a bare loop',
        measured: samples.median('blocking') / samples.median('bare'),
        bound: 'at least',
        limit: 0.7,
      },
      {
        name: '`contract test` on 20 methods, seconds',
        measured: samples.median('test'),
        bound: 'at most',
        limit: 5,
      },
    ],
  };
}
