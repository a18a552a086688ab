import type { Sqlite } from './native.ts';

/** Up to this size a rewrite takes about a tenth of a second, which a delete can afford. */
const REWRITE_AT_ONCE_BYTES = 16 * 1024 * 1024;
/** These waits block the event loop, so the one in the middle of serving is short. */
const [SERVING_WAIT_MS, CLOSING_WAIT_MS] = [100, 5000];

/**
 * Gets deleted text out of the files. `secure_delete` overwrites a row where it stands, but when SQLite
 * moves rows between pages it can leave stale copies in the gaps, and only rewriting the file clears those.
 */
export class Scrubber {
  readonly #db: Sqlite;
  #rewriteDue = false;

  constructor(db: Sqlite) {
    this.#db = db;
  }

  /** A large file is rewritten once, on closing, and not for each of a run of deletes. */
  afterDelete(): void {
    if (this.#db.memory) return;
    this.#rewriteDue = true;
    this.#scrub(REWRITE_AT_ONCE_BYTES, SERVING_WAIT_MS);
  }

  beforeClose(): void {
    if (this.#rewriteDue) this.#scrub(Number.POSITIVE_INFINITY, CLOSING_WAIT_MS);
  }

  #scrub(maxBytes: number, waitMs: number): void {
    const db = this.#db;
    const read = (pragma: string): number => db.pragma(pragma, { simple: true }) as number;
    try {
      // The rewrite goes through a temporary copy of what is kept, which must not have to fit in memory.
      db.exec(`PRAGMA busy_timeout = ${waitMs}; PRAGMA temp_store = FILE`);
      if (read('page_count') * read('page_size') <= maxBytes) {
        db.exec('VACUUM');
        this.#rewriteDue = false;
      }
      db.pragma('wal_checkpoint(TRUNCATE)');
    } catch {
      // Locked, or short of space. The delete has committed all the same, and closing tries again.
    } finally {
      db.exec('PRAGMA busy_timeout = 0; PRAGMA temp_store = MEMORY');
    }
  }
}
