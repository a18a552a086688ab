import { markdownTable } from '../markdown-table.ts';
import { startPostgres, withoutPostgres } from '../testing/postgres.ts';
import { type Findings, Samples, type Settings } from './samples.ts';
import { stepRate } from './workflows.ts';

const ENGINES = {
  embedded: 'Holon, embedded',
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
        samples.add(engine, stepRate(process.execPath, engine, await cluster.database(), 100));
  } finally {
    await cluster.stop();
  }
  return {
    table: markdownTable(
      ['On PostgreSQL', 'Steps/s, 100 at once'],
      Object.entries(ENGINES).map(([engine, name]) => [name, samples.show(engine)]),
    ),
    targets: [
      {
        name: 'Workflow steps on PostgreSQL, against DBOS',
        measured: samples.median('embedded') / samples.median('dbos'),
        bound: 'at least',
        limit: 1.5,
      },
    ],
  };
}
