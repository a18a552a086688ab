import { startPostgres, withoutPostgres } from '../testing/postgres.ts';
import { type Findings, Samples, type Settings } from './samples.ts';
import { bestRate, CONCURRENCIES, rateTable, stepRate } from './workflows.ts';

const ENGINES = {
  idempotent: 'Holon, a function’s idempotent steps',
  guarded: 'Holon, a function’s guarded steps',
  embedded: 'Holon, a graph, embedded',
  dbos: 'DBOS',
  stdio: 'Holon, 1 worker process',
  stdio2: 'Holon, 2 worker processes',
  stdio4: 'Holon, 4 worker processes',
};

/** The workflow benchmark, with each run on a new database of one server. */
export async function postgres({ rounds }: Settings): Promise<Findings> {
  if (withoutPostgres) return { table: `Not measured: ${withoutPostgres}.`, targets: [] };
  const cluster = await startPostgres();
  const samples = new Samples();
  try {
    for (let round = 0; round < rounds; round++)
      for (const engine of Object.keys(ENGINES))
        for (const n of CONCURRENCIES)
          samples.add(engine + n, stepRate(process.execPath, engine, await cluster.database(), n));
  } finally {
    await cluster.stop();
  }
  return {
    table: rateTable('On PostgreSQL', Object.entries(ENGINES), samples),
    targets: [
      {
        name: 'Workflow steps on PostgreSQL, against DBOS',
        measured: bestRate(samples, 'embedded') / bestRate(samples, 'dbos'),
        bound: 'at least',
        limit: 1.5,
      },
    ],
  };
}
