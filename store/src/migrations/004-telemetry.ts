import type { Kysely } from 'kysely';
import { integer, listedBy, mayBeOwnedBy, ownedBy, recordTable, text } from './schema-builder.ts';

export async function telemetry(db: Kysely<unknown>): Promise<void> {
  await recordTable(db, 'checkpoints')
    .$call(ownedBy('goalId', 'goals'))
    .$call(integer('offset', 'tailBytes'))
    .$call(text('thread', 'tailHash', 'state'))
    .execute();
  await listedBy(db, 'checkpoints', 'goalId', 'thread');

  for (const [table, ...own] of [
    ['harnessProfiles'],
    ['harnessProposals', 'targetScopeRef', 'rationale?'],
  ] as const) {
    await recordTable(db, table)
      .$call(mayBeOwnedBy('goalId', 'goals'))
      .$call(text('status', 'scopeRef', 'name?', ...own, 'settings', 'metadata?'))
      .execute();
    await listedBy(db, table, 'goalId', 'scopeRef');
  }
}
