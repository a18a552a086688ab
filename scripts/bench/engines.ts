/** Runs the workflow benchmark once on one engine, in a process of its own, and prints its steps per second. */
import assert from 'node:assert/strict';

const RUNS = 300;
const STEPS = 5;
const keys = Array.from({ length: STEPS }, (_, n) => `s${n}`);

/** Sets up, and returns what is timed: starting the runs, and working until all of them have succeeded. */
type Engine = (db: string, concurrency: number) => Promise<() => Promise<void>>;

/** With no processes it is embedded. Otherwise each has a worker, and they share the concurrency. */
function holon(processes: number): Engine {
  return async (db, concurrency) => {
    const { runWorker, spawnClient } = await import('holon-runtime/transport');
    const { Runtime } = await import('holon-runtime/runtime-core');
    const runtime = processes === 0 ? await Runtime.open(db) : undefined;
    await runtime?.call('runtime/initialize');
    type Holon = Parameters<typeof runWorker>[0];
    const callers: Holon[] = runtime
      ? [runtime]
      : await Promise.all(Array.from({ length: processes }, () => spawnClient({ db })));
    const caller = callers[0] as Holon;
    const steps = keys.map((key, n) => ({
      key,
      kind: 'external' as const,
      dependsOn: keys.slice(0, n).slice(-1),
    }));
    await caller.call('workflow-definition/create', { id: 'd', name: 'Bench', steps });
    return async () => {
      await Promise.all(
        Array.from({ length: RUNS }, () => caller.call('workflow-run/create', { definitionId: 'd' })),
      );
      const stop = new AbortController();
      let done = 0;
      const handler = (): void => {
        if (++done === RUNS * STEPS) stop.abort();
      };
      await Promise.all(
        callers.map((one) =>
          runWorker(one, {
            concurrency: Math.ceil(concurrency / callers.length),
            signal: stop.signal,
            handler,
          }),
        ),
      );
      const { items } = await caller.call('workflow-run/list', { status: 'succeeded', limit: 1000 });
      assert.equal(items.length, RUNS);
    };
  };
}

function functions(idempotent: boolean, isEmbedded = true): Engine {
  return async (db, concurrency) => {
    const { runWorkflows, startWorkflow, workflow } = await import('holon-runtime/workflows');
    const caller = isEmbedded
      ? await (await import('holon-runtime/runtime-core')).Runtime.open(db)
      : await (await import('holon-runtime/transport')).spawnClient({ db });
    const client = caller as Parameters<typeof runWorkflows>[0];
    if (isEmbedded) await client.call('runtime/initialize' as never, {} as never);
    const stop = new AbortController();
    let done = 0;
    const bench = workflow({ name: 'bench' }, async (ctx) => {
      for (const name of keys) await ctx.step(name, () => null, { idempotent });
      if (++done === RUNS) stop.abort();
    });
    return async () => {
      await Promise.all(Array.from({ length: RUNS }, () => startWorkflow(client, bench, undefined)));
      await runWorkflows(client, { workflows: [bench], concurrency, signal: stop.signal });
      const { items } = await client.call('workflow-run/list', { status: 'succeeded', limit: 1000 });
      assert.equal(items.length, RUNS);
    };
  };
}

const openWorkflow: Engine = async (db, concurrency) => {
  const { OpenWorkflow } = await import('openworkflow');
  const { BackendSqlite } = await import('openworkflow/sqlite');
  const backend = BackendSqlite.connect(db);
  const client = new OpenWorkflow({ backend });
  let done = 0;
  let allDone = (): void => {};
  const workflow = client.defineWorkflow({ name: 'bench' }, async ({ step }) => {
    for (const name of keys) await step.run({ name }, () => null);
    if (++done === RUNS) allDone();
  });
  return async () => {
    await Promise.all(Array.from({ length: RUNS }, () => workflow.run()));
    await Promise.all([
      new Promise<void>((resolve) => (allDone = resolve)),
      client.newWorker({ concurrency }).start(),
    ]);
    // Polled without a pause, since its own `result()` looks only once a second.
    while ((await backend.countWorkflowRuns()).completed < RUNS)
      await new Promise((turned) => setImmediate(turned));
  };
};

const dbos: Engine = async (db, concurrency) => {
  const { DBOS } = await import('@dbos-inc/dbos-sdk');
  const workflow = DBOS.registerWorkflow(
    async () => {
      for (const name of keys) await DBOS.runStep(async () => null, { name });
    },
    { name: 'bench' },
  );
  DBOS.setConfig({ name: 'bench', systemDatabaseUrl: db, logLevel: 'error' });
  await DBOS.launch();
  return async () => {
    let started = 0;
    async function keepRunning(): Promise<void> {
      while (started++ < RUNS) await workflow();
    }
    await Promise.all(Array.from({ length: concurrency }, keepRunning));
  };
};

const engines: Readonly<Record<string, Engine>> = {
  embedded: holon(0),
  stdio: holon(1),
  stdio2: holon(2),
  stdio4: holon(4),
  idempotent: functions(true),
  guarded: functions(false),
  idempotentStdio: functions(true, false),
  openWorkflow,
  dbos,
};

const [name = '', db = '', concurrency] = process.argv.slice(2);
const work = await (engines[name] as Engine)(db, Number(concurrency));
const started = performance.now();
await work();
console.log(((RUNS * STEPS) / (performance.now() - started)) * 1000);
process.exit();
