import { type Kysely, sql } from 'kysely';
import { atMost, query } from '../query.ts';

export interface RecallEntry {
  goalId: string;
  /** Of the event that the text came with. The goal's own title has 0. */
  eventSeq: number;
  kind: string;
  text: string;
}

/** Triggers keep the full-text index in step with `recallEntries`, deletions included. */
type Db = Kysely<{
  goals: { id: string; seq: number };
  sessionEvents: { goalId: string; seq: number };
  recallProgress: { goalId: string; indexedSeq: number };
  recallEntries: RecallEntry & { seq?: number };
  recallIndex: { rowid: number; rank: number };
}>;

export const recall = {
  /** For a run of goals, how far each is indexed and how far its log goes. */
  progress: query((db: Db, { beyond, limit }: { beyond: number; limit: number }) =>
    db
      .selectFrom('goals')
      .leftJoin('recallProgress', 'recallProgress.goalId', 'goals.id')
      .select((eb) => [
        'goals.id',
        'goals.seq',
        'indexedSeq',
        eb
          .selectFrom('sessionEvents')
          .select(({ fn }) => fn.max('sessionEvents.seq').as('seq'))
          .whereRef('sessionEvents.goalId', '=', 'goals.id')
          .as('lastSeq'),
      ])
      .where('goals.seq', '>', beyond)
      .orderBy('goals.seq')
      .limit(atMost(limit)),
  ),
  advance: query((db: Db, { goalId, indexedSeq }: { goalId: string; indexedSeq: number }) =>
    db
      .insertInto('recallProgress')
      .values({ goalId, indexedSeq })
      .onConflict((conflict) => conflict.column('goalId').doUpdateSet({ indexedSeq })),
  ),
  add: query((db: Db, { goalId, eventSeq, kind, text }: RecallEntry) =>
    db.insertInto('recallEntries').values({ goalId, eventSeq, kind, text }),
  ),
  /** `match` comes from `matchAllWords`. A `goalId` of null searches every goal. */
  search: query((db: Db, { match, goalId, limit }: { match: string; goalId: string | null; limit: number }) =>
    db
      .selectFrom('recallIndex')
      .innerJoin('recallEntries', 'recallEntries.seq', 'recallIndex.rowid')
      .select([
        'goalId',
        'eventSeq as seq',
        'kind',
        sql<string>`snippet("recallIndex", 0, '', '', '…', 32)`.as('snippet'),
      ])
      .where(sql<boolean>`"recallIndex" match ${match}`)
      .where(sql<boolean>`"goalId" = coalesce(${goalId}, "goalId")`)
      .orderBy('rank')
      .limit(atMost(limit)),
  ),
};

/** Each word is quoted, so that nothing in a user's query is read as FTS5 syntax. */
export function matchAllWords(text: string): string {
  return (text.match(/[^\s\0]+/g) ?? ['']).map((word) => `"${word.replaceAll('"', '""')}"`).join(' ');
}
