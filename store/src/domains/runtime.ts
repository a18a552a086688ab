import type { Kysely } from 'kysely';
import { change, select } from '../query.ts';
import type { Transaction } from '../transaction.ts';

interface Fact {
  name: 'initializedAt' | 'hostUrl' | 'writeTest';
  value: string;
}
type Db = Kysely<{ facts: Fact }>;

const selectFact = select((db: Db, { name }: Pick<Fact, 'name'>) =>
  db.selectFrom('facts').select('value').where('name', '=', name),
);

export const facts = {
  get: async (tx: Transaction, name: Fact['name']): Promise<string | undefined> =>
    (await selectFact(tx, { name }))[0]?.value,
  set: change((db: Db, { name, value }: Fact) =>
    db
      .insertInto('facts')
      .values({ name, value })
      .onConflict((conflict) => conflict.column('name').doUpdateSet({ value })),
  ),
  /** Changes no row if the fact is there already. */
  setOnce: change((db: Db, { name, value }: Fact) =>
    db
      .insertInto('facts')
      .values({ name, value })
      .onConflict((conflict) => conflict.doNothing()),
  ),
  delete: change((db: Db, { name }: Pick<Fact, 'name'>) => db.deleteFrom('facts').where('name', '=', name)),
};
