import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Runtime } from 'holon-runtime/runtime-core';
import { type Client, connectClient } from 'holon-runtime/transport';
import { markdownTable } from '#contract-tools';
import { HOLON, peakMegabytes } from '../testing/processes.ts';
import { type HeavyCall, heavyCalls } from './heavy-calls.ts';
import { waitingPlanRuns } from './heavy-data.ts';
import type { Findings, Settings } from './samples.ts';

const HEAP_MB = 256;
const LIMIT_MS = 90_000;
/** A shorter time is mostly noise, and would make any ratio to it large. */
const MIN_COMPARED_MS = 50;

interface Measured {
  readonly ms: number;
  readonly waitMs: number;
  readonly peakMb: number;
}

const linesOf = (stream: Readable): AsyncIterator<string, string> =>
  createInterface(stream)[Symbol.asyncIterator]() as AsyncIterator<string, string>;

/** Seeds a database, and serves it with a small heap for as long as `use` runs. */
async function withHost<Result>(
  parent: string,
  seed: HeavyCall['seed'],
  size: number,
  use: (host: { pid: number; socket: string; call: Client['call']; folder: string }) => Promise<Result>,
): Promise<Result> {
  const folder = mkdtempSync(join(parent, 'freeze-'));
  const db = join(folder, 'holon.db');
  const runtime = await Runtime.open(db, { config: false });
  await runtime.call('runtime/initialize');
  await runtime.call('goal/create', { id: 'g', title: 'A goal' });
  await seed?.({ call: runtime.call as Client['call'], size, folder });
  await runtime.close();

  const host = spawn(
    process.execPath,
    [`--max-old-space-size=${HEAP_MB}`, HOLON, 'serve', '--db', db, '--json', '--no-web'],
    {
      cwd: folder,
      env: { HOME: folder, PATH: process.env.PATH },
      stdio: ['ignore', 'pipe', 'ignore'],
      timeout: LIMIT_MS,
      killSignal: 'SIGKILL',
    },
  );
  const exited = once(host, 'exit');
  try {
    const { socket, pid } = JSON.parse((await linesOf(host.stdout).next()).value).data;
    const client = await connectClient({ url: `unix://${socket}` });
    return await use({ pid, socket, call: client.call, folder }).finally(() => client.close());
  } finally {
    host.kill('SIGKILL');
    await exited;
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Nothing if the host aborted, ran out of time or refused. */
function measure(parent: string, heavy: HeavyCall, size: number): Promise<Measured | undefined> {
  let bystander: ChildProcess | undefined;
  return withHost(parent, heavy.seed, size, async ({ pid, socket, call, folder }) => {
    const child = (bystander = spawn(
      process.execPath,
      ['--import=tsx', 'scripts/bench/bystander.ts', socket],
      {
        stdio: ['pipe', 'pipe', 'ignore'],
        timeout: LIMIT_MS,
      },
    ));
    const said = linesOf(child.stdout);
    await said.next();
    const started = performance.now();
    await heavy.run({ call, size, folder, socket });
    const ms = performance.now() - started;
    child.stdin.end();
    const { value: longest } = await said.next();
    return { ms, waitMs: Number(longest), peakMb: peakMegabytes(pid) ?? Number.NaN };
  })
    .catch((error: Error) => {
      console.error(`${heavy.name}, with ${size}: ${error.message}`);
      return undefined;
    })
    .finally(() => bystander?.kill());
}

/** In percent of one core, once the host has had its first look at every run. */
function idleCpu(parent: string): Promise<number> {
  return withHost(parent, waitingPlanRuns, 5000, async ({ pid }) => {
    const ticks = (): number => {
      const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ');
      return Number(fields[13]) + Number(fields[14]);
    };
    await sleep(10_000);
    const before = ticks();
    await sleep(5000);
    return (ticks() - before) / 5;
  });
}

/** Each heavy call at a usual size and at ten times that, while a second client reads and appends. */
export async function freezes({ folder, only = '' }: Settings): Promise<Findings> {
  const results: { heavy: HeavyCall; both: (Measured | undefined)[] }[] = [];
  for (const heavy of heavyCalls.filter(({ name }) => name.includes(only)))
    results.push({
      heavy,
      both: [await measure(folder, heavy, heavy.usual), await measure(folder, heavy, 10 * heavy.usual)],
    });

  const figure = (value: number | undefined): string =>
    value?.toLocaleString('en-US', { maximumFractionDigits: 0 }) ?? 'failed';
  const rows = results.map(({ heavy: { name, usual }, both }) => [
    name,
    `${figure(usual)} / ${figure(10 * usual)}`,
    ...(['ms', 'waitMs', 'peakMb'] as const).map((field) =>
      both.map((one) => figure(one?.[field])).join(' / '),
    ),
  ]);
  const all = results.flatMap(({ both }) => both);
  const growth = results.map(({ both: [usual, tenfold] }) =>
    usual && tenfold ? tenfold.ms / 10 / Math.max(usual.ms, MIN_COMPARED_MS) : 0,
  );
  const idle = process.platform === 'linux' && 'idle'.includes(only) ? await idleCpu(folder) : Number.NaN;
  return {
    table: markdownTable(['Call', 'N', 'Takes, ms', 'Longest wait of another, ms', 'Peak MB'], rows),
    targets: [
      {
        name: 'Longest wait of a second client, ms',
        measured: Math.max(...all.map((one) => one?.waitMs ?? 0)),
        limit: 250,
      },
      // Linear is 1, and one measurement can be a quarter off.
      {
        name: 'Time for each item with ten times as many, at worst',
        measured: Math.max(...growth),
        limit: 1.25,
      },
      {
        name: `Calls that fail under a ${HEAP_MB} MB heap`,
        measured: all.filter((one) => one === undefined).length,
        limit: 0,
      },
      { name: 'CPU of an idle host with 5,000 automatic runs that wait, %', measured: idle, limit: 5 },
    ].map((target) => ({ ...target, bound: 'at most' })),
  };
}
