import { type Kysely, sql } from 'kysely';
import { index, integer, ownedBy, text } from './schema-builder.ts';

export async function longWork(db: Kysely<unknown>): Promise<void> {
  await unfinishedWork(db);
  await receiptsOfSeveralGoals(db);
  await inboxOrder(db);
  await db.schema
    .alterTable('workflowRuns')
    .addColumn('goalInactive', 'integer', (column) => column.notNull().defaultTo(0))
    .execute();
  await db.schema.alterTable('approvals').addColumn('inputBytes', 'integer').execute();
  await index(db, 'operations', ['createdAt']);
  await db.schema
    .createIndex('turns_lessTrusted')
    .on('turns')
    .columns(['goalId', 'trust'])
    .where('trust', '<>', 'trusted-operator')
    .execute();
}

async function unfinishedWork(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('deletedGoals')
    .$call(ownedBy('goalId', 'goals'))
    .$call(text('stage'))
    .addPrimaryKeyConstraint('deletedGoals_goalId', ['goalId'])
    .execute();
  await db.schema
    .createTable('changedGoals')
    .$call(ownedBy('goalId', 'goals'))
    .$call(integer('afterSeq'))
    .addPrimaryKeyConstraint('changedGoals_goalId', ['goalId'])
    .execute();
  // The runs of a goal that had stopped have not been told yet.
  await sql`insert into "changedGoals" ("goalId", "afterSeq")
    select "id", 0 from "goals" where "status" <> 'active' and "id" in (
      select "goalId" from "workflowRuns" where "endedAt" is null union select "goalId" from "runs" where "endedAt" is null)`.execute(
    db,
  );
  await db.schema
    .createTable('dueRuns')
    .addColumn('seq', 'integer', (column) => column.primaryKey())
    .$call(ownedBy('runId', 'runs'))
    .execute();
  await index(db, 'dueRuns', ['runId'], { unique: true });
}

interface Receipts {
  goals: { id: string };
  operations: { seq: number; id: string; method: string; state: string; result: string | null };
  operationGoals: { operationId: string; goalId: string };
}

/** A search's result quotes every goal that it found, and the stored ones have to be linked to those goals, or erased if one is gone. */
async function receiptsOfSeveralGoals(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('operationGoals')
    .$call(ownedBy('operationId', 'operations'))
    .$call(text('goalId'))
    .execute();
  await index(db, 'operationGoals', ['operationId', 'goalId'], { unique: true });
  await index(db, 'operationGoals', ['goalId']);
  const tables = db as Kysely<Receipts>;
  for (let afterSeq = 0; ; ) {
    const searches = await tables
      .selectFrom('operations')
      .select(['seq', 'id', 'result'])
      .where('seq', '>', afterSeq)
      .where('method', '=', 'runtime-tool/call')
      .where('result', 'like', '{"name":"recall/search",%')
      .orderBy('seq')
      .limit(100)
      .execute();
    if (searches.length === 0) return;
    for (const { seq, id: operationId, result } of searches) {
      const { hits } = JSON.parse(result as string).output as { hits: { goalId: string }[] };
      for (const goalId of new Set(hits.map((hit) => hit.goalId))) {
        if (await tables.selectFrom('goals').select('id').where('id', '=', goalId).executeTakeFirst())
          await tables.insertInto('operationGoals').values({ operationId, goalId }).execute();
        else
          await tables
            .updateTable('operations')
            .set({ state: 'erased', result: null })
            .where('seq', '=', seq)
            .execute();
      }
      afterSeq = seq;
    }
  }
}

/** Each index holds only what waits for a person, in the order in which the inbox lists it. */
async function inboxOrder(db: Kysely<unknown>): Promise<void> {
  for (const [name, table, columns, condition] of [
    ['approvals_inbox', 'approvals', ['status', 'createdAt', 'id'], sql<boolean>`"status" = 'pending'`],
    ['questions_inbox', 'questions', ['status', 'createdAt', 'id'], sql<boolean>`"status" = 'open'`],
    ['plans_inbox', 'plans', ['status', 'updatedAt', 'id'], sql<boolean>`"status" = 'in-review'`],
    [
      'workflowSteps_gates',
      'workflowSteps',
      ['status', 'kind', 'since', 'workflowRunId', 'key'],
      sql<boolean>`"status" = 'waiting' and "kind" = 'human-gate'`,
    ],
    [
      'workflowSteps_undecided',
      'workflowSteps',
      ['status', 'since'],
      sql<boolean>`"status" = 'needs-decision'`,
    ],
  ] as const) {
    await db.schema
      .createIndex(name)
      .on(table)
      .columns([...columns])
      .where(condition)
      .execute();
  }
}
