/**
 * Each connection notes the number of its latest commit, inside that commit. So when the answer to one is lost,
 * the database can say whether it happened. A transaction id could not: after a crash it may be given out again.
 */
import { randomInt } from 'node:crypto';
import type { Statement } from './held-writes.ts';
import type { Session } from './session.ts';

export const CREATE_MARKS =
  'create table "holonCommits" (writer text primary key, serial bigint not null, at timestamptz not null)';
const MARK =
  'insert into "holonCommits" values ($1, $2, now()) on conflict (writer) do update set serial = $2, at = now()';
const PRUNE = `delete from "holonCommits" where writer in
  (select writer from "holonCommits" where at < now() - interval '10 minutes' for update skip locked)`;
/** Well within the time for which a mark is kept. */
const TRUSTED_MS = 5 * 60_000;

/** A value that changes whenever a store other than this one has written. */
export function selectStamp(storeId: string): string {
  return `select concat(sum(serial), ' ', max(at)) as stamp from "holonCommits" where writer not like '${storeId}/%'`;
}

export class CommitMarks {
  /** Every write transaction of the connection begins with this, so whoever gets it knows that none is open. */
  readonly lock: string;
  readonly #writer: string;
  #serial = 0;

  constructor(storeId: string) {
    const key = randomInt(2 ** 48 - 1);
    this.lock = `pg_advisory_xact_lock(${key}::bigint)`;
    this.#writer = `${storeId}/${key}`;
  }

  /** What to send before a commit. */
  next(): Statement[] {
    const mark = { sql: MARK, parameters: [this.#writer, ++this.#serial] };
    return this.#serial === 1 ? [{ sql: PRUNE, parameters: [] }, mark] : [mark];
  }

  /** Asks over another connection whether the last marked commit happened. Nothing, if it is too long ago to tell. */
  async landed(session: Session, begunAtMs: number): Promise<boolean | undefined> {
    // It is an update, so that this commit waits for a synchronous standby. The other may have been cut off while it did.
    const { serial, now } = await session.lastRow(`${session.begin('write')}; set local lock_timeout = '1s';
      select ${this.lock};
      with mark as (update "holonCommits" set at = now() where writer = '${this.#writer}' returning serial)
      select (select serial from mark), extract(epoch from clock_timestamp())::float8 * 1000 as now;
      commit`);
    if (serial === this.#serial) return true;
    return (now as number) - begunAtMs < TRUSTED_MS ? false : undefined;
  }
}
