import type { Kysely, SelectQueryBuilder } from 'kysely';
import { atMost, change, select } from '../query.ts';
import { goalIsKept } from '../visibility.ts';

export interface RecallEntry {
  goalId: string;
  /** Of the event that the text came with. The goal's own title has 0. */
  eventSeq: number;
  kind: string;
  text: string;
}

/** Each engine keeps its full-text index in step with `recallEntries`, deletions included. */
interface Tables {
  goals: { id: string; seq: number };
  sessionEvents: { goalId: string; seq: number };
  recallProgress: { goalId: string; indexedSeq: number };
  recallEntries: RecallEntry & { seq?: number };
}
type Db = Kysely<Tables>;

/** How far a goal is indexed, and how far its log goes. */
export interface RecallProgress {
  id: string;
  seq: number;
  indexedSeq: number | null;
  lastSeq: number | null;
}

function progress(db: Db): SelectQueryBuilder<Tables, 'goals', RecallProgress> {
  return db
    .selectFrom('goals')
    .select((eb) => [
      'goals.id',
      'goals.seq',
      eb
        .selectFrom('recallProgress')
        .select('indexedSeq')
        .whereRef('recallProgress.goalId', '=', 'goals.id')
        .as('indexedSeq'),
      eb
        .selectFrom('sessionEvents')
        .select(({ fn }) => fn.max('sessionEvents.seq').as('seq'))
        .whereRef('sessionEvents.goalId', '=', 'goals.id')
        .as('lastSeq'),
    ])
    .where(goalIsKept('goals.id'));
}

export const recall = {
  progressOfGoals: select((db: Db, { beyond, limit }: { beyond: number; limit: number }) =>
    progress(db).where('goals.seq', '>', beyond).orderBy('goals.seq').limit(atMost(limit)),
  ),
  progressOfGoal: select((db: Db, { id }: { id: string }) => progress(db).where('goals.id', '=', id)),
  advance: change((db: Db, { goalId, indexedSeq }: { goalId: string; indexedSeq: number }) =>
    db
      .insertInto('recallProgress')
      .values({ goalId, indexedSeq })
      .onConflict((conflict) => conflict.column('goalId').doUpdateSet({ indexedSeq })),
  ),
  add: change((db: Db, { goalId, eventSeq, kind, text }: RecallEntry) =>
    db.insertInto('recallEntries').values({ goalId, eventSeq, kind, text }),
  ),
};

export interface Hit {
  goalId: string;
  seq: number;
  kind: string;
  snippet: string;
}

/** The entries that hold all the words, best first. A `goalId` of null searches every goal. */
export interface Wanted {
  readonly words: readonly string[];
  readonly goalId: string | null;
  readonly limit: number;
}
