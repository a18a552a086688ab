import type { Generated, Kysely } from 'kysely';
import { atMost, query } from '../query.ts';
import type { Transaction } from '../transaction.ts';

/** What is kept of a call that came with an `operationId`. */
export interface Receipt {
  id: string;
  method: string;
  /** Of the method and its params, to tell a repeat from another call under the same id. */
  hash: string;
  /** `started`: an execute that has not reported back. `erased`: its goal was deleted. */
  state: 'started' | 'done' | 'erased';
  /** The goal whose text the result may hold. */
  goalId: string | null;
  /** JSON. */
  result: string | null;
  createdAt: string;
}

type Db = Kysely<{ operations: Receipt & { seq: Generated<number> } }>;

type Found = Pick<Receipt, 'method' | 'hash' | 'state' | 'result'>;

const select = query((db: Db, { id }: Pick<Receipt, 'id'>) =>
  db.selectFrom('operations').select(['method', 'hash', 'state', 'result']).where('id', '=', id),
);
const selectId = query((db: Db, args: [id: string]) =>
  db.selectFrom('operations').select('id').where('id', '=', args[0]),
);
const insert = query((db: Db, { id, method, hash, state, goalId, result, createdAt }: Receipt) =>
  db.insertInto('operations').values({ id, method, hash, state, goalId, result, createdAt }),
);

const unused = (id: string): string => `unused/${id}`;

export const receipts = {
  async find(tx: Transaction, id: string): Promise<Found | undefined> {
    return tx.known.has(unused(id)) ? undefined : (await select.rows(tx, { id }))[0];
  },
  /** Nearly every id is new, and learning that of many at once spares each its own `find`. */
  async fetch(tx: Transaction, ids: readonly string[]): Promise<void> {
    const each = ids.map((id): [string] => [id]);
    const used = new Set((await selectId.tuplesForEach(tx, each)).flat());
    for (const id of ids) if (!used.has(id)) tx.known.set(unused(id), true);
  },
  insert(tx: Transaction, receipt: Receipt): void {
    tx.known.delete(unused(receipt.id));
    insert.sendRow(tx, receipt);
  },
  finish: query((db: Db, { id, goalId, result }: Pick<Receipt, 'id' | 'goalId' | 'result'>) =>
    db.updateTable('operations').set({ state: 'done', goalId, result }).where('id', '=', id),
  ),
  delete: query((db: Db, { id }: Pick<Receipt, 'id'>) => db.deleteFrom('operations').where('id', '=', id)),
  /** The receipts stay, so that a late retry cannot bring the goal's records back. */
  eraseOfGoal: query((db: Db, { goalId }: { goalId: string }) =>
    db
      .updateTable('operations')
      .set({ state: 'erased', goalId: null, result: null })
      .where('goalId', '=', goalId),
  ),
  /** Looks only at the `count` oldest, so the cost is the same however many there are. */
  prune: query((db: Db, { before, count }: { before: string; count: number }) =>
    db
      .deleteFrom('operations')
      .where(
        'seq',
        'in',
        db.selectFrom('operations').select('seq').where('seq', '>', 0).orderBy('seq').limit(atMost(count)),
      )
      .where('createdAt', '<', before),
  ),
};
