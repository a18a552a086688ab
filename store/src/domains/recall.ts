import type { Kysely } from 'kysely';
import type { Awaitable } from '#protocol';
import { atMost, query } from '../query.ts';
import type { Transaction } from '../transaction.ts';

export interface RecallEntry {
  goalId: string;
  /** Of the event that the text came with. The goal's own title has 0. */
  eventSeq: number;
  kind: string;
  text: string;
}

/** Each engine keeps its full-text index in step with `recallEntries`, deletions included. */
type Db = Kysely<{
  goals: { id: string; seq: number };
  sessionEvents: { goalId: string; seq: number };
  recallProgress: { goalId: string; indexedSeq: number };
  recallEntries: RecallEntry & { seq?: number };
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
};

export interface Hit {
  goalId: string;
  seq: number;
  kind: string;
  snippet: string;
}

/** Finds the entries that hold all the words, best first. A `goalId` of null searches every goal. */
export type Search = (
  tx: Transaction,
  wanted: { words: string; goalId: string | null; limit: number },
) => Awaitable<Hit[]>;
