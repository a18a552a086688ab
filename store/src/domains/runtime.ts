import type { Kysely } from 'kysely';
import { query } from '../query.ts';
import type { Transaction } from '../transaction.ts';

type Fact = 'initializedAt' | 'hostUrl' | 'writeTest';

interface Tables {
  facts: { name: Fact; value: string };
}

const selectFact = query((db: Kysely<Tables>, { name }: { name: Fact }) =>
  db.selectFrom('facts').select('value').where('name', '=', name),
);

const upsertFact = query((db: Kysely<Tables>, { name, value }: Tables['facts']) =>
  db
    .insertInto('facts')
    .values({ name, value })
    .onConflict((conflict) => conflict.column('name').doUpdateSet({ value })),
);

const deleteFact = query((db: Kysely<Tables>, { name }: { name: Fact }) =>
  db.deleteFrom('facts').where('name', '=', name),
);

export const facts = {
  get: async (tx: Transaction, name: Fact): Promise<string | undefined> =>
    (await selectFact.rows(tx, { name }))[0]?.value,
  async set(tx: Transaction, name: Fact, value: string): Promise<void> {
    await upsertFact.run(tx, { name, value });
  },
  async delete(tx: Transaction, name: Fact): Promise<void> {
    await deleteFact.run(tx, { name });
  },
};

const insertInitialized = query((db: Kysely<Tables>, { at }: { at: string }) =>
  db
    .insertInto('facts')
    .values({ name: 'initializedAt', value: at })
    .onConflict((conflict) => conflict.doNothing()),
);

export async function isInitialized(tx: Transaction): Promise<boolean> {
  return (await facts.get(tx, 'initializedAt')) !== undefined;
}

/** Returns whether this call was the first. */
export async function markInitialized(tx: Transaction, at: string): Promise<boolean> {
  return (await insertInitialized.run(tx, { at })) === 1;
}
