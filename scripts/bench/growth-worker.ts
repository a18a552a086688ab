/** One of the processes of the growth benchmark. It does what its parent says, and tells it how many steps it has done. */
const STEPS = 5;
const keys = Array.from({ length: STEPS }, (_, n) => `s${n}`);
const [name = '', db = ''] = process.argv.slice(2);
let [done, concurrency] = [0, 1];

function step(): void {
  done++;
}

/** Sets up, and returns what is timed: starting its share of the runs, and working on anybody's until `signal` aborts. */
type Engine = () => Promise<(runs: number, signal: AbortSignal) => Promise<unknown>>;

const times = (count: number, each: () => Promise<unknown>): Promise<unknown> =>
  Promise.all(Array.from({ length: count }, each));

/** For work that nobody else takes over. */
function inTurns(count: number, each: () => Promise<unknown>): Promise<unknown> {
  let started = 0;
  return times(concurrency, async () => {
    while (started++ < count) await each();
  });
}

async function opened(): Promise<import('holon-runtime/runtime-core').Runtime> {
  const runtime = await (await import('holon-runtime/runtime-core')).Runtime.open(db, { config: false });
  await runtime.call('runtime/initialize');
  return runtime;
}

const engines: Readonly<Record<string, Engine>> = {
  async functions() {
    const { runWorkflows, startWorkflow, workflow } = await import('holon-runtime/workflows');
    const holon = await opened();
    const bench = workflow({ name: 'bench' }, async (ctx) => {
      for (const key of keys) await ctx.step(key, step, { idempotent: true });
    });
    return async (runs, signal) => {
      await times(runs, () => startWorkflow(holon, bench, undefined));
      await runWorkflows(holon, { workflows: [bench], concurrency, signal });
    };
  },
  async graphs() {
    const { runWorker } = await import('holon-runtime/transport');
    const holon = await opened();
    const steps = keys.map((key, n) => ({
      key,
      kind: 'external' as const,
      dependsOn: keys.slice(0, n).slice(-1),
    }));
    await holon.call('workflow-definition/create', { id: 'd', name: 'Bench', steps, ifAbsent: true });
    return async (runs, signal) => {
      await times(runs, () => holon.call('workflow-run/create', { definitionId: 'd' }));
      await runWorker(holon, { concurrency, signal, handler: step });
    };
  },
  async appends() {
    const holon = await opened();
    const { id: goalId } = await holon.call('goal/create', { title: 'Bench' });
    const events = [
      {
        kind: 'message' as const,
        payload: { role: 'assistant' as const, text: 'One more line of a session.' },
      },
    ];
    return (runs) =>
      inTurns(runs * STEPS, () => holon.call('session-event/append', { goalId, events }).then(step));
  },
  async dbos() {
    const { DBOS } = await import('@dbos-inc/dbos-sdk');
    const workflow = DBOS.registerWorkflow(
      async () => {
        for (const key of keys) await DBOS.runStep(async () => step(), { name: key });
      },
      { name: 'bench' },
    );
    DBOS.setConfig({ name: 'bench', systemDatabaseUrl: db, logLevel: 'error' });
    await DBOS.launch();
    return (runs) => inTurns(runs, workflow);
  },
};

const work = await (engines[name] as Engine)();
let stop = new AbortController();
process.on('disconnect', () => process.exit());
process.on('message', (order: { runs: number; atOnce: number } | 'stop') => {
  if (order === 'stop') return stop.abort();
  [done, concurrency, stop] = [0, order.atOnce, new AbortController()];
  const reporting = setInterval(() => process.send?.(done), 20);
  void work(order.runs, stop.signal).then(() => {
    clearInterval(reporting);
    process.send?.(done);
    process.send?.('idle');
  });
});
process.send?.('idle');
