import { type Kysely, sql } from 'kysely';
import type { Search } from '../domains/recall.ts';
import type { Dialect } from '../driver.ts';
import { atMost, query } from '../query.ts';

export const sqliteDialect: Dialect = {
  async createSearchIndex(db) {
    const statements = [
      sql`create virtual table "recallIndex" using fts5("text", content = 'recallEntries', content_rowid = 'seq', tokenize = 'porter unicode61')`,
      // Otherwise a deleted goal's words would stay in the index until its segments are merged.
      sql`insert into "recallIndex" ("recallIndex", rank) values ('secure-delete', 1)`,
      sql`create trigger "recallEntries_insert" after insert on "recallEntries" begin
      insert into "recallIndex" (rowid, "text") values (new."seq", new."text"); end`,
      sql`create trigger "recallEntries_delete" after delete on "recallEntries" begin
      insert into "recallIndex" ("recallIndex", rowid, "text") values ('delete', old."seq", old."text"); end`,
    ];
    for (const statement of statements) await statement.execute(db);
  },
};

type Db = Kysely<{
  recallEntries: { seq: number; goalId: string; eventSeq: number; kind: string };
  recallIndex: { rowid: number; rank: number };
}>;

const hits = query((db: Db, { words, goalId, limit }: Parameters<Search>[1]) =>
  db
    .selectFrom('recallIndex')
    .innerJoin('recallEntries', 'recallEntries.seq', 'recallIndex.rowid')
    .select([
      'goalId',
      'eventSeq as seq',
      'kind',
      sql<string>`snippet("recallIndex", 0, '', '', '…', 32)`.as('snippet'),
    ])
    .where(sql<boolean>`"recallIndex" match ${words}`)
    .where(sql<boolean>`"goalId" = coalesce(${goalId}, "goalId")`)
    .orderBy('rank')
    .limit(atMost(limit)),
);

/** Each word is quoted, so that nothing in a user's query is read as FTS5 syntax. */
export const search: Search = (tx, wanted) => {
  const words = (wanted.words.match(/[^\s\0]+/g) ?? ['']).map((word) => `"${word.replaceAll('"', '""')}"`);
  return hits.rows(tx, { ...wanted, words: words.join(' ') });
};
