import { type Compilable, type Generated, type Kysely, sql } from 'kysely';
import { HolonError, quote } from '#protocol';
import { RowInsert, selectForEach } from '../batches.ts';
import { parseStored } from '../failures.ts';
import { atMost, change, query } from '../query.ts';
import { NEEDS_NO_LOCK, sqlOf, type Transaction } from '../transaction.ts';
import { goalIsKept } from '../visibility.ts';

/** What is kept of a call that came with an `operationId`. */
export interface Receipt {
  id: string;
  method: string;
  /** Of the method and its params, to tell a repeat from another call under the same id. */
  hash: string;
  /** `started`: an execute that has not reported back. `erased`: its goal was deleted. */
  state: 'started' | 'done' | 'erased';
  /** The goal whose text the result may hold. Any further ones are in `operationGoals`. */
  goalId: string | null;
  /** JSON. */
  result: string | null;
  createdAt: string;
}

type Db = Kysely<{
  operations: Receipt & { seq: Generated<number> };
  operationGoals: { operationId: string; goalId: string };
}>;

type PruneRange = Record<'since' | 'before' | 'future', string> & { count: number };
type Found = Pick<Receipt, 'method' | 'hash' | 'state' | 'result'>;

/** A receipt counts as erased from the moment when one of its goals is deleted, before the purge has reached it. */
const select = query((db: Db, { id }: Pick<Receipt, 'id'>) => {
  const others = db
    .selectFrom('operationGoals')
    .select('goalId')
    .where('operationId', '=', id)
    .where((eb) => eb.not(goalIsKept('operationGoals.goalId')));
  const state = sql<
    Receipt['state']
  >`case when ${goalIsKept('operations.goalId')} and not exists ${others} then "state" else 'erased' end`;
  return db
    .selectFrom('operations')
    .select(['method', 'hash', state.as('state'), 'result'])
    .where('id', '=', id);
});
const selectIds = selectForEach(['text'], (db: Db, args: [id: string]) =>
  db.selectFrom('operations').select('id').where('id', '=', args[0]),
);
const FIELDS = ['id', 'method', 'hash', 'state', 'goalId', 'result', 'createdAt'] as const;
/** Of two calls with one id that run side by side, the unique index fails the second. That one runs again, and finds the receipt. */
const insert = new RowInsert('operations', FIELDS, { goesFirst: true });

/**
 * Deletes some of the oldest. An old time alone proves nothing, since the clock may have jumped. So a receipt
 * goes only if it was stored no later than one whose time is between `since` and `before`.
 */
function pruning(db: Db, { since, before, future, count }: PruneRange, skipsLocked: boolean): Compilable {
  const witness = db
    .selectFrom('operations')
    .select('seq')
    .where('createdAt', '>=', since)
    .where('createdAt', '<', before)
    .orderBy('createdAt', 'desc')
    .limit(atMost(1));
  const oldest = db
    .selectFrom('operations')
    .select('seq')
    .where('seq', '<=', witness)
    .orderBy('seq')
    .limit(atMost(count))
    .$if(skipsLocked, (rows) => rows.forUpdate().skipLocked());
  return db
    .deleteFrom('operations')
    .where('seq', 'in', oldest)
    .where((eb) => eb.not(eb.between('createdAt', before, future)));
}
const prune = query((db: Db, range: PruneRange) => pruning(db, range, false));
const pruneBesideOthers = query((db: Db, range: PruneRange) => pruning(db, range, true));

const link = query((db: Db, { operationId, goalId }: { operationId: string; goalId: string }) =>
  db
    .insertInto('operationGoals')
    .values({ operationId, goalId })
    .onConflict((conflict) => conflict.doNothing()),
);

const unused = (id: string): string => `unused/${id}`;

export const receipts = {
  async find(tx: Transaction, id: string): Promise<Found | undefined> {
    return sqlOf(tx).cache.has(unused(id)) ? undefined : (await select.rows(tx, { id }))[0];
  },
  /** Nearly every id is new, and learning that of many at once spares each its own `find`. */
  async fetch(tx: Transaction, ids: readonly string[]): Promise<void> {
    const each = ids.map((id): [string] => [id]);
    const used = new Set((await selectIds(tx, each)).flat());
    for (const id of ids) if (!used.has(id)) sqlOf(tx).cache.set(unused(id), true);
  },
  /** For a call that is refused. Another with its id may have gone through since `find`, and be the very reason. */
  async checkStillUnused(tx: Transaction, id: string): Promise<void> {
    const { locks, cache } = sqlOf(tx);
    if (locks === undefined || (await select.rows(tx, { id })).length === 0) return;
    cache.delete(unused(id));
    locks.startOver();
  },
  insert(tx: Transaction, receipt: Receipt, otherGoalIds: readonly string[]): void {
    sqlOf(tx).cache.delete(unused(receipt.id));
    insert.send(
      tx,
      FIELDS.map((name) => receipt[name]),
      NEEDS_NO_LOCK,
    );
    for (const goalId of otherGoalIds) receipts.link(tx, receipt.id, goalId);
  },
  finish: change(
    (db: Db, { id, state, goalId, result }: Pick<Receipt, 'id' | 'state' | 'goalId' | 'result'>) =>
      db.updateTable('operations').set({ state, goalId, result }).where('id', '=', id),
  ),
  link: (tx: Transaction, operationId: string, goalId: string): void =>
    link.send(tx, { operationId, goalId }, NEEDS_NO_LOCK),
  prune: (tx: Transaction, range: PruneRange): void =>
    (sqlOf(tx).locks ? pruneBesideOthers : prune).send(tx, range, NEEDS_NO_LOCK),
  delete: change((db: Db, { id }: Pick<Receipt, 'id'>) => db.deleteFrom('operations').where('id', '=', id)),
};

export function resultOf(id: string, { result }: Pick<Receipt, 'result'>): unknown {
  return parseStored(result ?? 'null', 'operations', id, 'result');
}

export function resultErased(id: string): HolonError {
  return new HolonError('not_found', `The operation ${quote(id)} was applied, and erased with its goal.`, {
    fix: 'Do not repeat it. To do the same again, use a new operationId.',
    details: { id, erased: true },
  });
}
