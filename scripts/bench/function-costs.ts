/** Measures one thing about functions at scale, in a process of its own, and prints its figures as JSON. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Runtime } from 'holon-runtime/runtime-core';
import { connectClient, spawnClient } from 'holon-runtime/transport';
import { runWorkflows, startWorkflow, type Workflow, workflow } from 'holon-runtime/workflows';

type Holon = Parameters<typeof runWorkflows>[0];
type Figures = Record<string, number>;

const MANY = 10_000;
const [name = '', place = ''] = process.argv.slice(2);

async function embedded(db = place): Promise<Runtime> {
  const runtime = await Runtime.open(db);
  await runtime.call('runtime/initialize');
  return runtime;
}

async function serving<Result>(
  holon: Holon,
  workflows: Workflow<never>[],
  use: () => Promise<Result>,
): Promise<Result> {
  const stop = new AbortController();
  const working = runWorkflows(holon, { workflows, concurrency: 100, signal: stop.signal });
  return use().finally(() => (stop.abort(), working));
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

const measures: Record<string, () => Promise<Figures>> = {
  async long() {
    const holon = await embedded();
    const loop = workflow(
      { name: 'loop' },
      async (ctx, { steps, sleeps }: { steps: number; sleeps: boolean }) => {
        for (let n = 0; n < steps; n++)
          await (sleeps && n % 2 === 1
            ? ctx.sleep('nap', 1)
            : ctx.step('work', () => n, { idempotent: true }));
      },
    );
    async function microsPerStep(steps: number, sleeps: boolean, runs: number): Promise<number> {
      const ms = await timed(async () => {
        for (let n = 0; n < runs; n++) await (await startWorkflow(holon, loop, { steps, sleeps })).result();
      });
      return (ms * 1000) / (steps * runs);
    }
    return serving(holon, [loop], async () => {
      await microsPerStep(100, true, 10);
      return {
        short: await microsPerStep(100, false, 30),
        long: await microsPerStep(MANY, false, 1),
        shortSleeping: await microsPerStep(100, true, 30),
        longSleeping: await microsPerStep(MANY, true, 1),
      };
    });
  },

  async replay() {
    const holon = await embedded();
    const long = workflow({ name: 'long' }, async (ctx) => {
      for (let n = 0; n < MANY; n++) await ctx.step('work', () => ({ n }), { idempotent: true });
      await ctx.gate('end', { prompt: 'End?' });
    });
    const { id, result } = await startWorkflow(holon, long, undefined);
    await serving(holon, [long], async () => {
      while (!(await holon.call('workflow-run/read', { id, stepLimit: 0 })).needsPerson) await sleep(100);
    });
    await holon.call('workflow-run/complete-human-gate', { id, stepKey: 'end', decision: 'approve' });
    return { replayMs: await serving(holon, [long], () => timed(result)) };
  },

  async waiting() {
    const holon = await spawnClient({ db: place });
    const waits = workflow({ name: 'waits' }, async (ctx) => {
      await ctx.step('first', () => 1, { idempotent: true });
      await ctx.sleep('long', 3_600_000);
    });
    async function heapWith(more: number): Promise<number> {
      for (let n = 0; n < more; n += 100)
        await Promise.all(Array.from({ length: 100 }, () => startWorkflow(holon, waits, undefined)));
      while ((await holon.call('workflow-run/list', { status: 'running', limit: 1 })).items.length > 0)
        await sleep(100);
      globalThis.gc?.();
      return process.memoryUsage().heapUsed / 2 ** 20;
    }
    const addedMb = await serving(holon, [waits], async () => {
      const before = await heapWith(0);
      return (await heapWith(MANY)) - before;
    });
    await holon.close();
    // Embedded, so that the runtime's share is counted too.
    const cpuPercentOn = async (db: string): Promise<number> =>
      serving(await embedded(db), [waits], async () => {
        await sleep(2000);
        const before = process.cpuUsage();
        await sleep(5000);
        const { user, system } = process.cpuUsage(before);
        return (user + system) / 50_000;
      });
    return {
      addedMb,
      idleCpuPercent: await cpuPercentOn(`${place}.empty`),
      cpuPercent: await cpuPercentOn(place),
    };
  },

  async fanOut() {
    const holon = await connectClient({ url: `unix://${place}` });
    const leaf = workflow({ name: 'leaf' }, (ctx, n: number) =>
      ctx.step('work', () => n, { idempotent: true }),
    );
    const parent = workflow(
      { name: 'parent' },
      async (ctx) =>
        (await Promise.all(Array.from({ length: MANY }, (_, n) => ctx.child('leaf', leaf, n)))).length,
    );
    const run = await startWorkflow(holon, parent, undefined);
    const fanOutMs = await serving(holon, [parent, leaf], () =>
      timed(async () => assert.equal(await run.result(), MANY)),
    );
    const { id } = await startWorkflow(holon, parent, undefined);
    await serving(holon, [parent], async () => {
      while ((await holon.call('workflow-run/read', { id, stepLimit: 0 })).status !== 'waiting')
        await sleep(100);
    });
    return { fanOutMs, cancelMs: await timed(() => holon.call('workflow-run/cancel', { id })) };
  },
};

console.log(JSON.stringify(await (measures[name] as () => Promise<Figures>)()));
process.exit();
