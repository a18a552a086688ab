/**
 * Each process notes the number of its latest commit, inside that commit. So when the answer to one is lost,
 * the database can say whether it happened. A transaction id could not: after a crash it may be given out again.
 */
import type { Client } from 'pg';
import type { Statement } from './batches.ts';

export const CREATE_MARKS =
  'create table "holonCommits" (writer text primary key, serial bigint not null, at timestamptz not null)';
const MARK =
  'insert into "holonCommits" values ($1, $2, now()) on conflict (writer) do update set serial = $2, at = now()';
const PRUNE = `delete from "holonCommits" where at < now() - interval '10 minutes'`;
/** Well within the time for which a mark is kept. */
const TRUSTED_MS = 5 * 60_000;

export class CommitMarks {
  readonly #writer = crypto.randomUUID();
  #serial = 0;

  /** What to send before a commit. */
  next(): Statement[] {
    const mark = { sql: MARK, parameters: [this.#writer, ++this.#serial] };
    return this.#serial === 1 ? [{ sql: PRUNE, parameters: [] }, mark] : [mark];
  }

  /**
   * Whether the last marked commit happened, or nothing if it is too long ago to tell. The client has to hold
   * the write lock, which shows that the transaction has ended one way or the other.
   */
  async landed(client: Client, begunAtMs: number): Promise<boolean | undefined> {
    const { rows } = await client.query(
      `select (select serial from "holonCommits" where writer = $1), extract(epoch from clock_timestamp())::float8 * 1000 as now`,
      [this.#writer],
    );
    if (rows[0].serial === this.#serial) return true;
    return rows[0].now - begunAtMs < TRUSTED_MS ? false : undefined;
  }
}
