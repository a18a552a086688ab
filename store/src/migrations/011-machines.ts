import { type Kysely, sql } from 'kysely';

/** The machine that has a workspace, or that a run is tied to. */
export async function machines(db: Kysely<unknown>): Promise<void> {
  await sql`update "workspaces" set "wireBytes" = "wireBytes" + ${sql.lit(',"machine":null'.length)}`.execute(
    db,
  );
  for (const table of ['workspaces', 'workflowRuns'])
    await db.schema.alterTable(table).addColumn('machine', 'text').execute();
}
