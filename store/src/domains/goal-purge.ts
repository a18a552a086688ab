/** Removes a deleted goal's rows in batches of bounded size, children before their owners. */
import { type Expression, type Kysely, type SelectQueryBuilder, sql } from 'kysely';
import { type AnyTables, atMost, type Query, query, Variants } from '../query.ts';
import type { Transaction } from '../transaction.ts';

const BATCH_ROWS = 500;
const BATCH_BYTES = 2 * 1024 * 1024;
/** The search index does far more for each byte than a table does. */
const INDEX_BATCH_BYTES = { bulk: 256 * 1024, single: 2 * 1024 };
/** Owners that have large children of their own are emptied this many at a time. */
const OWNERS_PER_BATCH = 50;

/** `entries-bulk` leaves words in the search index, which the two merge stages then clear. */
type Stage = 'new' | 'entries' | 'entries-bulk' | 'merge-start' | 'merge' | 'rows';
type Db = Kysely<AnyTables>;
type Select = SelectQueryBuilder<AnyTables, string, object>;

interface Part {
  readonly table: string;
  readonly key?: readonly string[];
  readonly bytes?: Expression<unknown>;
  /** With `column`, the table of the records that own its rows. Otherwise the goal does. */
  readonly owners?: { readonly table: string; readonly column: string };
  readonly children?: readonly Part[];
}

interface Batch {
  readonly goalId: string;
  readonly limit: number;
}

const lengthOf = (column: string): Expression<unknown> => sql`coalesce(octet_length(${sql.ref(column)}), 0)`;

function withChildren(table: string, column: string, children: readonly Part[]): Part {
  return { table, children: children.map((child) => ({ ...child, owners: { table, column } })) };
}

const ENTRIES: Part = { table: 'recallEntries', bytes: lengthOf('text') };
const RECEIPTS: Part = { table: 'operations', bytes: lengthOf('result') };

/** Whatever is not listed is small, and goes with the goal's own row. */
const PARTS: readonly Part[] = [
  { table: 'schedules' },
  withChildren('workflowRuns', 'workflowRunId', [
    { table: 'workflowSteps', key: ['workflowRunId', 'position'] },
    { table: 'workflowValues', key: ['workflowRunId', 'stepKey'], bytes: lengthOf('value') },
    { table: 'workflowEvents', key: ['workflowRunId', 'seq'] },
    { table: 'keptEvents' },
    { table: 'callbacks' },
  ]),
  withChildren('runs', 'runId', [{ table: 'runEvents', key: ['runId', 'seq'] }]),
  withChildren('plans', 'planId', [
    { table: 'planSteps' },
    { table: 'planReviews' },
    { table: 'planApprovalRequests' },
  ]),
  { table: 'sessionEvents', key: ['goalId', 'seq'] },
  { table: 'sessionArtifacts', bytes: sql`"wireBytes" + "bytes"` },
  ...[
    'approvals',
    'attempts',
    'questions',
    'assumptions',
    'evidence',
    'turns',
    'childLanes',
    'modelRoutings',
    'steerings',
    'checkpoints',
    'harnessProfiles',
    'harnessProposals',
  ].map((table) => ({ table })),
];

function rowsOf(db: Db, { table, owners, children }: Part, { goalId, limit }: Batch): Select {
  const first = (of: string): Select => db.selectFrom(of).where('goalId', '=', goalId).orderBy('seq');
  if (children) return first(table).limit(atMost(limit));
  const all = db.selectFrom(table).limit(atMost(limit));
  return owners
    ? all.where(owners.column, 'in', first(owners.table).select('id').limit(atMost(OWNERS_PER_BATCH)))
    : all.where('goalId', '=', goalId);
}

const queries = new Variants<Query<Batch>>();

/** How many of the part's next rows make one batch. */
async function batchSize(tx: Transaction, part: Part, goalId: string, maxBytes: number): Promise<number> {
  const { table, children, bytes = sql.ref('wireBytes') } = part;
  const sizes = queries.get(`sizes ${table}`, () =>
    query((db: Db, batch: Batch) => rowsOf(db, part, batch).select(sql`${bytes}`.as('bytes'))),
  );
  let [count, room] = [0, maxBytes];
  for (const [size] of await sizes.tuples(tx, { goalId, limit: children ? OWNERS_PER_BATCH : BATCH_ROWS })) {
    if ((room -= size as number) < 0 && count > 0) break;
    count++;
  }
  return count;
}

/** Returns whether there was anything to delete. */
async function deleteBatch(
  tx: Transaction,
  part: Part,
  goalId: string,
  maxBytes = BATCH_BYTES,
): Promise<boolean> {
  const { table, key = ['seq'], children = [] } = part;
  const limit = await batchSize(tx, part, goalId, maxBytes);
  if (limit === 0) return false;
  for (const child of children) if (await deleteBatch(tx, child, goalId)) return true;
  const remove = queries.get(`delete ${table}`, () =>
    query((db: Db, batch: Batch) =>
      db
        .deleteFrom(table)
        .where(
          sql`(${sql.join(key.map((name) => sql.ref(name)))})`,
          'in',
          rowsOf(db, part, batch).select(key),
        ),
    ),
  );
  await remove.run(tx, { goalId, limit });
  return true;
}

/** The receipts stay, so that a late retry cannot bring the goal's records back. */
const ERASED = { state: 'erased', goalId: null, result: null };
const eraseOwn = query((db: Db, batch: Batch) =>
  db
    .updateTable('operations')
    .set(ERASED)
    .where('seq', 'in', rowsOf(db, RECEIPTS, batch).select('seq')),
);
const nextLinked = query((db: Db, { goalId }: Pick<Batch, 'goalId'>) =>
  db.selectFrom('operationGoals').select('operationId').where('goalId', '=', goalId).limit(atMost(1)),
);
const eraseOne = query((db: Db, args: [id: unknown]) =>
  db.updateTable('operations').set(ERASED).where('id', '=', args[0]),
);
const unlink = query((db: Db, args: [id: unknown]) =>
  db.deleteFrom('operationGoals').where('operationId', '=', args[0]),
);

async function eraseReceipts(tx: Transaction, goalId: string): Promise<boolean> {
  const limit = await batchSize(tx, RECEIPTS, goalId, BATCH_BYTES);
  if (limit > 0) return (await eraseOwn.run(tx, { goalId, limit })) > 0;
  const [linked] = await nextLinked.rows(tx, { goalId });
  if (linked) for (const change of [eraseOne, unlink]) await change.run(tx, [linked.operationId]);
  return linked !== undefined;
}

const selectStage = query((db: Db, args: [goalId: string]) =>
  db.selectFrom('deletedGoals').select('stage').where('goalId', '=', args[0]),
);
const setStage = query((db: Db, { goalId, stage }: { goalId: string; stage: Stage }) =>
  db
    .insertInto('deletedGoals')
    .values({ goalId, stage })
    .onConflict((conflict) => conflict.column('goalId').doUpdateSet({ stage })),
);
const countEntries = query((db: Db, args: [goalId: string]) =>
  db.selectNoFrom([
    db
      .selectFrom('recallEntries')
      .select(({ fn }) => fn.countAll().as('count'))
      .where('goalId', '=', args[0])
      .as('own'),
    db
      .selectFrom('recallEntries')
      .select(({ fn }) => fn.max('seq').as('last'))
      .as('total'),
  ]),
);
const deleteGoal = query((db: Db, args: [id: string]) => db.deleteFrom('goals').where('id', '=', args[0]));

/** From the commit on, the goal and all that it owns are out of sight. */
export async function markGoalDeleted(tx: Transaction, goalId: string): Promise<void> {
  await setStage.run(tx, { goalId, stage: 'new' });
  tx.known.clear();
  tx.announceAll();
}

/** Removes batches until none is left or `hasTime` says no, and returns whether the goal is gone. Any process can carry on. */
export async function purgeGoal(tx: Transaction, goalId: string, hasTime: () => boolean): Promise<boolean> {
  let stage = (await selectStage.tuples(tx, [goalId]))[0]?.[0] as Stage | undefined;
  if (stage === undefined) return true;
  while (stage !== 'rows') {
    const next = await clearSearchIndex(tx, goalId, stage);
    if (next !== stage) await setStage.run(tx, { goalId, stage: (stage = next) });
    if (!hasTime()) return false;
  }
  for (const part of PARTS) while (await deleteBatch(tx, part, goalId)) if (!hasTime()) return false;
  while (await eraseReceipts(tx, goalId)) if (!hasTime()) return false;
  await deleteGoal.run(tx, [goalId]);
  tx.scrubAfterCommit();
  return true;
}

/** Does one batch, and returns the stage that follows it. */
async function clearSearchIndex(tx: Transaction, goalId: string, stage: Stage): Promise<Stage> {
  const { searchIndex } = tx;
  if (stage === 'new') {
    const [own, total] = (await countEntries.tuples(tx, [goalId]))[0] as [number, number];
    return own === 0 ? 'rows' : searchIndex.prefersBulk(own, total) ? 'entries-bulk' : 'entries';
  }
  if (stage === 'merge-start' || stage === 'merge')
    return (await searchIndex.merge(tx, stage === 'merge-start')) ? 'merge' : 'rows';
  const bulk = stage === 'entries-bulk';
  const maxBytes = INDEX_BATCH_BYTES[bulk ? 'bulk' : 'single'];
  if (await searchIndex.remove(tx, bulk, () => deleteBatch(tx, ENTRIES, goalId, maxBytes))) return stage;
  return bulk ? 'merge-start' : 'rows';
}
