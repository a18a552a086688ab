import type { Kysely } from 'kysely';
import { query } from '../query.ts';
import type { Transaction } from '../transaction.ts';

interface Tables {
  facts: { name: 'initializedAt'; value: string };
}

const selectInitialized = query((db: Kysely<Tables>) =>
  db.selectFrom('facts').select('value').where('name', '=', 'initializedAt'),
);

const insertInitialized = query((db: Kysely<Tables>, { at }: { at: string }) =>
  db
    .insertInto('facts')
    .values({ name: 'initializedAt', value: at })
    .onConflict((conflict) => conflict.doNothing()),
);

export async function isInitialized(tx: Transaction): Promise<boolean> {
  return (await selectInitialized.rows(tx, {})).length > 0;
}

/** Returns whether this call was the first. */
export async function markInitialized(tx: Transaction, at: string): Promise<boolean> {
  return (await insertInitialized.run(tx, { at })) === 1;
}
