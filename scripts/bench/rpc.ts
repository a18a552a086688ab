import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import { markdownTable } from '#contract-tools';
import type { Measurement } from './rpc-process.ts';
import { type Findings, Samples, type Settings, type Target } from './samples.ts';

const [HOLON, WITH_MIDDLEWARE] = ['Holon', 'Holon, five middlewares'];
const PEERS = ['birpc', 'Cap’n Web', 'oRPC', 'vscode-jsonrpc'];
const COLUMNS = {
  single: 'Calls/s, one at a time',
  many: 'Calls/s, 256 in flight',
  stream: 'Stream items/s',
} as const;
const TURNS_PER_ROUND = 4;

/** A protocol of one's own, typed client to server over stdio, beside the libraries that people would use for that. */
export async function rpc({ rounds, ms }: Settings): Promise<Findings> {
  // Compiled first, since a loader's own helpers would slow some libraries more than others.
  const outfile = resolve('scripts/bench/dist/rpc-process.mjs');
  await build({
    entryPoints: ['scripts/bench/rpc-process.ts'],
    outfile,
    bundle: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
  });
  const names = [HOLON, WITH_MIDDLEWARE, ...PEERS];
  const samples = new Samples();
  for (let round = 0; round < rounds; round++) {
    const drivers = new Map<string, ChildProcess>();
    try {
      for (const name of round % 2 === 0 ? names : names.toReversed()) {
        const driver = fork(outfile, ['drive', name], { execArgv: ['--expose-gc'] });
        drivers.set(name, driver);
        await answerOf(driver);
      }
      for (const what of Object.keys(COLUMNS) as Measurement[]) {
        for (const driver of drivers.values()) await measure(driver, what, ms);
        for (let turn = 0; turn < TURNS_PER_ROUND; turn++)
          for (const [name, driver] of drivers) {
            const rate = await measure<number>(driver, what, ms / TURNS_PER_ROUND);
            if (rate > 0) samples.add(`${name} ${what}`, rate);
          }
      }
      const held = await measure<[number, number]>(drivers.get(HOLON) as ChildProcess, 'stalled', 0);
      for (const [index, end] of ['client', 'server'].entries()) samples.add(end, held[index] as number);
    } finally {
      for (const driver of drivers.values()) if (driver.connected) driver.disconnect();
    }
  }

  const of = (name: string, what: string): number => samples.median(`${name} ${what}`) || 0;
  const lead = (what: string): number => of(HOLON, what) / Math.max(...PEERS.map((name) => of(name, what)));
  const cost = (what: string): number => of(WITH_MIDDLEWARE, what) / of(HOLON, what);
  const atLeast = (name: string, measured: number, limit: number): Target => ({
    name,
    measured,
    bound: 'at least',
    limit,
  });
  const atMost = (name: string, measured: number, limit: number): Target => ({
    name,
    measured,
    bound: 'at most',
    limit,
  });
  return {
    table: markdownTable(
      ['Library', ...Object.values(COLUMNS)],
      names.map((name) => [name, ...Object.keys(COLUMNS).map((what) => samples.show(`${name} ${what}`))]),
    ),
    targets: [
      atLeast('Own protocol, one call at a time, against the fastest peer', lead('single'), 1),
      atLeast('Own protocol, 256 in flight, against the fastest peer', lead('many'), 2),
      atLeast('Stream items, against the fastest peer', lead('stream'), 5),
      atLeast('Five middlewares against none, one call at a time', cost('single'), 0.9),
      atLeast('Five middlewares against none, 256 in flight', cost('many'), 0.9),
      atMost('A stalled stream of a billion items, MB in the client', samples.median('client'), 20),
      atMost('The same in the server', samples.median('server'), 20),
      atMost('The browser client, kB minified', await browserKilobytes(), 60),
    ],
  };
}

async function answerOf<Answer>(driver: ChildProcess): Promise<Answer> {
  return (await once(driver, 'message', { signal: AbortSignal.timeout(60_000) }))[0];
}

function measure<Answer>(driver: ChildProcess, what: Measurement, ms: number): Promise<Answer> {
  driver.send([what, ms]);
  return answerOf(driver);
}

async function browserKilobytes(): Promise<number> {
  const stdin = {
    contents: "export { connectWebSocket, defineContract, isContractError } from 'holon-runtime/rpc'",
    resolveDir: '.',
  };
  const { outputFiles } = await build({ stdin, bundle: true, minify: true, format: 'esm', write: false });
  return (outputFiles[0]?.contents.length ?? Number.NaN) / 1000;
}
