import type { Sqlite } from './native.ts';

/** Up to this size a rewrite takes about a tenth of a second, which a delete can afford. */
const REWRITE_AT_ONCE_BYTES = 16 * 1024 * 1024;
/** This wait for other processes blocks the event loop. */
const LOCK_WAIT_MS = 25;
const DUE = `facts where name = 'rewriteDue'`;

/**
 * Gets deleted text out of the files. `secure_delete` overwrites a row where it stands, but when SQLite
 * moves rows between pages it can leave stale copies in the gaps, and only rewriting the file clears those.
 */
export class Scrubber {
  /** Stored with the delete, so that another process can do the rewrite if this one does not. */
  static readonly MARK_DUE = `insert or ignore into facts values ('rewriteDue', '')`;
  readonly #db: Sqlite;

  constructor(db: Sqlite) {
    this.#db = db;
  }

  afterDelete(): void {
    this.#attempt(() => {
      const read = (pragma: string): number => this.#db.pragma(pragma, { simple: true }) as number;
      this.#db.pragma(`busy_timeout = ${LOCK_WAIT_MS}`);
      if (read('page_count') * read('page_size') <= REWRITE_AT_ONCE_BYTES) this.#rewrite();
      this.#db.pragma('wal_checkpoint(TRUNCATE)');
    });
  }

  /** Rewriting a large file would keep other processes from writing, so it is left to the last one that closes it. */
  beforeClose(): void {
    this.#attempt(() => {
      if (this.#db.prepare(`select 1 from ${DUE}`).get() === undefined) return;
      // This fails while any other connection has the file open.
      this.#db.exec('PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT');
      this.#rewrite();
    });
  }

  #rewrite(): void {
    // It goes through a temporary copy of what is kept, which must not have to fit in memory.
    this.#db.exec(`PRAGMA temp_store = FILE; VACUUM; delete from ${DUE}`);
  }

  #attempt(scrub: () => void): void {
    if (this.#db.memory) return;
    try {
      scrub();
    } catch {
      // Locked, or short of space. The delete has committed all the same, and the rewrite stays due.
    } finally {
      this.#db.exec('PRAGMA busy_timeout = 0; PRAGMA temp_store = MEMORY');
    }
  }
}
