import type { Kysely } from 'kysely';
import { listedBy, ownedBy, recordTable, text } from './schema-builder.ts';

export async function steering(db: Kysely<unknown>): Promise<void> {
  await recordTable(db, 'steerings')
    .$call(ownedBy('goalId', 'goals'))
    .$call(text('status', 'turnId?', 'text', 'metadata?'))
    .execute();
  await listedBy(db, 'steerings', 'goalId');
}
