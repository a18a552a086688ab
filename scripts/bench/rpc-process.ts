/**
 * `serve NAME` is one library's server. `drive NAME` starts that and is its client, in a process of its own, so that
 * no library's code has shaped another's. It measures what its parent asks for.
 */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { type CallMiddleware, createDispatcher } from 'holon-runtime/rpc';
import { serveStdio, spawnClient } from 'holon-runtime/transport';
import { libraries } from './rpc-libraries.ts';
import { contract, find, hits, type Service } from './rpc-service.ts';

export type Measurement = 'single' | 'many' | 'stream' | 'stalled';

const [role, name = ''] = process.argv.slice(2);
const library = libraries[name];
const serverArgs = [...process.execArgv, process.argv[1] as string, 'serve', name];
const text = 'a line of source that has the word in it';

/** What is reachable, with the buffers outside the heap. */
function heldMegabytes(): number {
  for (let pass = 0; pass < 2; pass++) globalThis.gc?.();
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / 2 ** 20;
}

async function serveHolon(): Promise<void> {
  const use = Array.from({ length: name === 'Holon' ? 0 : 5 }, (): CallMiddleware => (_, next) => next());
  const handlers: Parameters<typeof createDispatcher<typeof contract.methods>>[0]['handlers'] = {
    find: (query) =>
      query.text === 'memory' ? { ...find(query), text: String(heldMegabytes()) } : find(query),
    list: hits,
  };
  await serveStdio(createDispatcher({ ...contract, use, handlers }));
}

async function connect(): Promise<Service> {
  if (library) {
    const child = spawn(process.execPath, serverArgs, { stdio: ['pipe', 'pipe', 'inherit'] });
    return library.connect(child.stdout, child.stdin);
  }
  const client = await spawnClient({ contract, command: process.execPath, args: serverArgs });
  return { find: (query) => client.call('find', query), list: async (query) => client.stream('list', query) };
}

async function callRate(service: Service, inFlight: number, ms: number): Promise<number> {
  const started = performance.now();
  let calls = 0;
  async function keepCalling(): Promise<void> {
    while (performance.now() - started < ms) {
      const count = calls++;
      assert.equal((await service.find({ text, count })).line, count);
    }
  }
  await Promise.all(Array.from({ length: inFlight }, keepCalling));
  return (calls / (performance.now() - started)) * 1000;
}

async function itemRate({ list }: Service, ms: number): Promise<number> {
  const started = performance.now();
  let items = 0;
  while (list && performance.now() - started < ms)
    for await (const { line } of await list({ text, count: 5000 })) assert.equal(line, items++ % 5000);
  return (items / (performance.now() - started)) * 1000;
}

/** How much more the client and the server hold, a second after the consumer has stopped. */
async function stalled(service: Service): Promise<number[]> {
  const held = async (): Promise<number[]> => [
    heldMegabytes(),
    Number((await service.find({ text: 'memory', count: 0 })).text),
  ];
  const before = await held();
  for await (const _ of (await service.list?.({ text, count: 1e9 })) ?? []) {
    await sleep(1000);
    return (await held()).map((megabytes, end) => megabytes - (before[end] as number));
  }
  return [];
}

if (role === 'drive') {
  const service = await connect();
  const measure = {
    single: (ms: number) => callRate(service, 1, ms),
    many: (ms: number) => callRate(service, 256, ms),
    stream: (ms: number) => itemRate(service, ms),
    stalled: () => stalled(service),
  };
  process.on(
    'message',
    ([what, ms]: [Measurement, number]) => void measure[what](ms).then((figure) => process.send?.(figure)),
  );
  process.once('disconnect', () => process.exit()).send?.('ready');
} else if (library)
  library.serve(
    process.stdin.once('end', () => process.exit()),
    process.stdout,
  );
else await serveHolon();
