import type { Statement } from 'better-sqlite3';
import { DummyDriver, Kysely, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from 'kysely';
import type { Awaitable } from '#protocol';
import { Changes, type Watch } from '../changes.ts';
import { tooNew } from '../failures.ts';
import { NEEDS_WRITE_LOCK } from '../queue.ts';
import type { SqlTransaction } from '../transaction.ts';
import { storageFailure } from './failures.ts';
import { FileGuard } from './file-guard.ts';
import type { Sqlite } from './native.ts';
import { Scrubber } from './scrubber.ts';
import { searchIndex } from './search.ts';

export const builder = new Kysely<unknown>({
  dialect: {
    createAdapter: () => new SqliteAdapter(),
    createDriver: () => new DummyDriver(),
    createIntrospector: (db) => new SqliteIntrospector(db),
    createQueryCompiler: () => new SqliteQueryCompiler(),
  },
});

/** Between `begin` and `commit` it is the transaction. */
export class SqliteConnection implements SqlTransaction {
  readonly builder = builder;
  readonly searchIndex = searchIndex;
  readonly database = this;
  readonly cache = new Map<string, unknown>();
  readonly #db: Sqlite;
  readonly #formatVersion: number;
  /** Never evicted: all SQL comes from this folder's queries, so there is a fixed amount of it. */
  readonly #statements = new Map<string, Statement<unknown[]>>();
  readonly #tupleStatements = new Map<string, Statement<unknown[]>>();
  readonly #changes = new Changes(() => this.#changedElsewhere());
  readonly #announced = new Set<string>();
  #written: { statement: Statement<unknown[]>; parameters: readonly unknown[] }[] = [];
  #afterCommit: (() => void)[] = [];
  readonly #userVersion: Statement<unknown[]>;
  readonly #scrubber: Scrubber;
  readonly #files: FileGuard | undefined;
  #writing = false;
  #changedRows = 0;
  #changedRowsAtBegin = 0;
  #fault: unknown;
  #deleted = false;
  #dataVersion: unknown;

  constructor(db: Sqlite, formatVersion: number) {
    this.#db = db;
    this.#userVersion = db.prepare('PRAGMA user_version').pluck();
    this.#scrubber = new Scrubber(db);
    this.#files = db.memory ? undefined : new FileGuard(db);
    this.#formatVersion = formatVersion;
  }

  /** What has doomed this transaction, whatever the handler that met it went on to throw or return. */
  get fault(): unknown {
    return this.#fault;
  }

  /** Whether the latest transaction changed anything. */
  get wrote(): boolean {
    return this.#changedRows > this.#changedRowsAtBegin;
  }

  /** A write takes the lock now: one that read first would fail at once if another got in between. */
  begin(write: boolean): void {
    this.#fault = undefined;
    this.#writing = write;
    this.#changedRowsAtBegin = this.#changedRows;
    if (write) this.#files?.check();
    this.#statement(write ? 'BEGIN IMMEDIATE' : 'BEGIN').run();
    // This also fixes a read's snapshot, so that nothing after it can meet a lock.
    const version = this.#userVersion.get() as number;
    if (version > this.#formatVersion) throw tooNew(this.#db.name, version, this.#formatVersion);
    if (this.cache.size > 0) this.cache.clear();
    if (write) this.#statement('SAVEPOINT start').run();
  }

  commit(): void {
    this.#statement('COMMIT').run();
    if (this.#written.length > 0) this.#written = [];
    if (this.#afterCommit.length > 0) for (const action of this.#afterCommit.splice(0)) action();
    if (this.#deleted) this.#scrubber.afterDelete();
    this.#deleted = false;
    if (this.#writing) this.#noteCheckpoint();
    if (this.#announced.size === 0) return;
    for (const topic of this.#announced) this.#changes.wake(topic);
    this.#announced.clear();
  }

  rollBack(): void {
    this.#written = [];
    this.#afterCommit = [];
    this.#announced.clear();
    if (this.#db.inTransaction) this.#statement('ROLLBACK').run();
  }

  close(): void {
    this.#changes.close();
    try {
      this.#files?.check();
      // A process that has only read may have promised never to write.
      if (this.#changedRows > 0) this.#scrubber.beforeClose();
    } catch {
      // Whatever is at that path now is not this connection's to rewrite.
    }
    this.#db.close();
  }

  rows(sql: string, parameters: readonly unknown[]): unknown[] {
    try {
      return this.#statement(sql).all(parameters);
    } catch (error) {
      throw this.#noted(error);
    }
  }

  tuples(sql: string, parameters: readonly unknown[]): unknown[][] {
    try {
      let statement = this.#tupleStatements.get(sql);
      if (statement === undefined) this.#tupleStatements.set(sql, (statement = this.#db.prepare(sql).raw()));
      return statement.all(parameters) as unknown[][];
    } catch (error) {
      throw this.#noted(error);
    }
  }

  run(sql: string, parameters: readonly unknown[]): number {
    // Outside a transaction, a statement would commit by itself.
    if (!this.#db.inTransaction) throw new Error('The transaction has ended.');
    if (!this.#writing) {
      this.cache.clear();
      throw NEEDS_WRITE_LOCK;
    }
    try {
      const statement = this.#statement(sql);
      const { changes } = statement.run(parameters);
      // Even one that changed no row: an insert that was skipped has still used up a sequence number.
      this.#written.push({ statement, parameters });
      this.#changedRows += changes;
      return changes;
    } catch (error) {
      throw this.#noted(error);
    }
  }

  send(sql: string, parameters: readonly unknown[]): void {
    this.run(sql, parameters);
  }

  #noteCheckpoint(): void {
    try {
      this.#files?.afterCommit();
    } catch {
      // The commit stands whatever has happened to the files since. The next write checks them again.
    }
  }

  #noted(error: unknown): unknown {
    // SQLite ends a transaction by itself on some faults, a full disk among them.
    if (!this.#db.inTransaction || storageFailure(error, this.#db.name)) this.#fault ??= error;
    return error;
  }

  /**
   * A savepoint for each call would add half again to the cost of a small write, and is nearly never
   * used: most refusals come before any change. So there is one for the whole transaction, and the rare
   * call that fails halfway goes back to it and redoes the statements that came before its own.
   */
  async atomically<Result>(work: () => Awaitable<Result>): Promise<Result> {
    const written = this.#written.length;
    const changedRows = this.#changedRows;
    const actions = this.#afterCommit.length;
    try {
      return await work();
    } catch (error) {
      this.#afterCommit.length = actions;
      if (this.#changedRows > changedRows && this.#db.inTransaction) this.#undoSince(written);
      throw error;
    }
  }

  #undoSince(written: number): void {
    this.#written.length = written;
    this.cache.clear();
    try {
      this.#statement('ROLLBACK TO start').run();
      for (const { statement, parameters } of this.#written) statement.run(parameters);
    } catch (error) {
      // Earlier calls' writes are missing now, so nothing of this transaction may commit.
      this.#fault ??= error;
      throw error;
    }
  }

  announce(topic: string): void {
    // Whoever starts to watch later in this transaction has already seen the change.
    if (this.#changes.watched) this.#announced.add(topic);
  }

  announceAll(): void {
    this.afterCommit(() => this.#changes.wakeAll());
  }

  watch(topic: string): Watch {
    return this.#changes.watch(topic);
  }

  afterCommit(action: () => void): void {
    this.#afterCommit.push(action);
  }

  scrubAfterCommit(): void {
    this.run(Scrubber.MARK_DUE, []);
    this.afterCommit(() => (this.#deleted = true));
  }

  #statement(sql: string): Statement<unknown[]> {
    let statement = this.#statements.get(sql);
    if (statement === undefined) this.#statements.set(sql, (statement = this.#db.prepare(sql)));
    return statement;
  }

  #changedElsewhere(): boolean {
    if (this.#db.inTransaction) return false;
    try {
      const seen = this.#dataVersion;
      this.#dataVersion = this.#statement('PRAGMA data_version').pluck().get();
      return this.#dataVersion !== seen;
    } catch {
      // Let the waiters look: their own read reports the fault, to someone who can act on it.
      return true;
    }
  }
}
