import type { QueryResult } from 'pg';
import type { Awaitable } from '#protocol';
import type { Watch } from '../changes.ts';
import { tooNew } from '../failures.ts';
import { NEEDS_WRITE_LOCK } from '../queue.ts';
import type { Batch, SqlTransaction } from '../transaction.ts';
import type { ServerClock } from './clock.ts';
import { CommitMarks } from './commit-marks.ts';
import { kyselyOn, searchIndex } from './dialect.ts';
import { inRecovery, isConnectionError, lostDuringCommit } from './failures.ts';
import { type HeldWrite, statementsFor } from './held-writes.ts';
import { OwnerLocks } from './locks.ts';
import { ALL_TOPICS, type Notices } from './notices.ts';
import { Pipeline } from './pipeline.ts';
import { writeLockKey } from './schema.ts';
import { lastRowOf, type Session } from './session.ts';

const builder = kyselyOn();
/** Past this they go out between two calls, and the server works on them while the next calls run. */
const MAX_HELD = 256;
const MAX_EXTRA_WAIT_MS = 2000;
/** Beside its wait for the lock. Nothing has been done by then, so giving up costs only a new connection. */
const MAX_BEGIN_MS = 4000;
/** That commit queues behind every other that notifies. */
const WAIT_TO_NOTIFY = { sql: `set local lock_timeout = '5s'`, parameters: [] };
const LIMITS = `set_config('lock_timeout', '1s', true)`;
/**
 * What can run again gives up on a locked row soon, since others may be waiting for its own locks. If its
 * process hangs, it is ended well before they stop waiting.
 */
const SHORT_LIMITS = `set_config('lock_timeout', '50ms', true), set_config('idle_in_transaction_session_timeout', '5s', true)`;
const STATE =
  'version, extract(epoch from clock_timestamp())::float8 * 1000 as now, pg_is_in_recovery() as standby from "holonFormat"';

/** A `shared` transaction writes beside others, under the locks of its rows. An `exclusive` one has the database to itself. */
export type Mode = 'read' | 'shared' | 'exclusive';

/** An `atomically` that is open. */
interface Level {
  /** Where its own writes begin among those held. */
  from: number;
  /** It needs a savepoint only once one of its writes goes out before it has ended. */
  saved: boolean;
}

/** What the connections of one store have in common. */
export interface Database {
  readonly path: string;
  readonly formatVersion: number;
  readonly notices: Notices;
  readonly clock: ServerClock;
  /** Asks over a new connection whether the last marked commit happened. Nothing, if that cannot be learnt soon. */
  landed(marks: CommitMarks, begunAtMs: number): Promise<boolean | undefined>;
}

/** Between `begin` and its end it is the transaction. */
export class PostgresConnection implements SqlTransaction {
  readonly builder = builder;
  readonly searchIndex = searchIndex;
  readonly cache = new Map<string, unknown>();
  readonly database: Database;
  readonly session: Session;
  readonly pipeline: Pipeline;
  locks: OwnerLocks | undefined;
  /** Whether the latest transaction changed anything. */
  wrote = false;
  savepoints = 0;
  readonly #marks: CommitMarks;
  /** Unset outside a transaction. */
  #mode: Mode | undefined;
  #heard = new Set<string>();
  #announced = new Set<string>();
  #afterCommit: (() => void)[] = [];
  #held: HeldWrite[] = [];
  readonly #levels: Level[] = [];
  #begunAtMs = 0;

  constructor(session: Session, database: Database) {
    this.session = session;
    this.database = database;
    this.pipeline = new Pipeline(session);
    this.#marks = new CommitMarks(database.notices.storeId);
  }

  /** Statements can follow before it resolves. */
  async begin(mode: Mode, isRepeatable: boolean, waitedMs: number): Promise<void> {
    const { path, formatVersion, notices, clock } = this.database;
    this.pipeline.fault = undefined;
    this.cache.clear();
    this.savepoints = 0;
    [this.#mode, this.wrote, this.#heard] = [mode, false, notices.begin()];
    this.locks = mode === 'shared' ? new OwnerLocks((sql, values) => this.tuples(sql, values)) : undefined;
    const sentAt = performance.now();
    // It is bounded, since every later writer queues behind one that waits. It grows, since those ahead may be further away.
    const waitMs = Math.ceil(250 + 12 * this.session.roundTripMs + Math.min(waitedMs, MAX_EXTRA_WAIT_MS));
    const beginning = this.pipeline.command(
      `${this.#opening(mode, waitMs)}; select ${isRepeatable ? SHORT_LIMITS : LIMITS}, ${STATE}`,
    );
    const { version, now, standby } = lastRowOf(await this.session.within(waitMs + MAX_BEGIN_MS, beginning));
    this.session.noteRoundTrip(performance.now() - sentAt);
    if (standby) this.pipeline.fail(inRecovery());
    if ((version as number) > formatVersion) throw tooNew(path, version as number, formatVersion);
    clock.note((this.#begunAtMs = now as number), sentAt);
  }

  #opening(mode: Mode, waitMs: number): string {
    const { session } = this;
    if (mode === 'read') return `${session.begin('read')}; set local lock_timeout = 1000`;

    const lock = `pg_advisory_xact_lock${mode === 'shared' ? '_shared' : ''}(${writeLockKey()})`;
    return `${session.begin('write')}; set local lock_timeout = ${waitMs}; select ${this.#marks.lock}, ${lock}`;
  }

  /**
   * Resolves once the transaction's results are safe, with what tells the waiters. One that has changed nothing
   * still has to be ended with `rollBack`.
   */
  async commit(): Promise<() => void> {
    const [topics, actions] = [this.#announced, this.#afterCommit];
    if (this.wrote || topics.size > 0) await this.#commitWrites(topics);
    return () => {
      for (const action of actions) action();
      this.database.notices.wake(topics);
    };
  }

  async #commitWrites(topics: ReadonlySet<string>): Promise<void> {
    const { pipeline, database } = this;
    const notice = topics.size > 0 ? [database.notices.statementFor(topics)] : [];
    // A transaction that notifies commits under one lock for the whole server, so where it can the notice follows it.
    const [inside, after] =
      this.session.isPooled && topics.size > 0 ? [[...notice, WAIT_TO_NOTIFY], []] : [[], notice];
    this.#flush(false).post([...this.#marks.next(), ...inside]);
    const committing = pipeline.command('commit');
    pipeline.post(after);
    this.#end();
    const { command } = await committing.catch(async (error: unknown) => {
      const landed = isConnectionError(error) && (await database.landed(this.#marks, this.#begunAtMs));
      if (landed) return { command: 'COMMIT' };
      throw landed === undefined ? lostDuringCommit(database.path) : error;
    });
    // That is how the server answers when a statement that nobody waited for has failed.
    if (command !== 'COMMIT') throw pipeline.fault ?? new Error('The transaction was rolled back.');
  }

  /** Does nothing once the transaction has ended. */
  async rollBack(): Promise<void> {
    if (this.#mode === undefined) return;
    this.#end();
    if (!this.pipeline.lost) await this.pipeline.command('rollback').catch(() => (this.pipeline.lost = true));
  }

  #end(): void {
    [this.#mode, this.#announced, this.#afterCommit, this.#held] = [undefined, new Set(), [], []];
    this.database.notices.end(this.#heard);
  }

  async rows(sql: string, parameters: readonly unknown[]): Promise<unknown[]> {
    return (await this.#query(sql, parameters, false)).rows;
  }

  async tuples(sql: string, parameters: readonly unknown[]): Promise<unknown[][]> {
    return (await this.#query(sql, parameters, false, 'array')).rows;
  }

  async run(sql: string, parameters: readonly unknown[], lock?: string): Promise<number> {
    this.#beforeWrite(lock);
    return (await this.#query(sql, parameters, true)).rowCount ?? 0;
  }

  send(sql: string, parameters: readonly unknown[], lock?: string): void {
    this.#beforeWrite(lock);
    this.#held.push({ sql, parameters });
  }

  sendRow<Row>(batch: Batch<Row>, row: Row, lock: string, key?: string): void {
    this.#beforeWrite(lock);
    this.#held.push({ batch, row, key });
  }

  atomically<Result>(work: () => Awaitable<Result>): Promise<Result> {
    return this.#atomically(work, false);
  }

  /** Like `atomically`, at the price of a round trip. A statement that fails is thrown here, and the transaction can go on. */
  isolated<Result>(work: () => Awaitable<Result>): Promise<Result> {
    return this.#atomically(work, true);
  }

  async #atomically<Result>(work: () => Awaitable<Result>, isolates: boolean): Promise<Result> {
    const { pipeline } = this;
    if (this.#held.length >= MAX_HELD) {
      this.#flush(false);
      pipeline.sendNow();
    }
    const level = { from: this.#held.length, saved: false };
    const depth = this.#levels.push(level);
    const actions = this.#afterCommit.length;
    try {
      if (isolates) this.#flush(true);
      const result = await work();
      if (isolates) await this.#flush(false).drained();
      return result;
    } catch (error) {
      this.#afterCommit.length = actions;
      if (level.saved || this.#held.length > level.from) {
        this.cache.clear();
        this.locks?.forget();
      }
      this.#held.length = level.from;
      const undo = `rollback to savepoint level${depth}`;
      if (isolates) throw (await pipeline.recover(undo)) ?? error;
      if (level.saved && pipeline.fault === undefined) await pipeline.command(undo);
      throw error;
    } finally {
      this.#levels.pop();
    }
  }

  announce(topic: string): void {
    if (this.#mode !== 'read') this.#announced.add(topic);
  }

  announceAll(): void {
    this.announce(ALL_TOPICS);
  }

  watch(topic: string): Watch {
    return this.database.notices.watch(topic, this.#heard);
  }

  afterCommit(action: () => void): void {
    this.#afterCommit.push(action);
  }

  /** Deleted rows leave the server's files when it vacuums them, which is its operator's to arrange. */
  scrubAfterCommit(): void {}

  #beforeWrite(lock: string | undefined): void {
    this.#requireOpen();
    if (this.#mode === 'read') {
      this.cache.clear();
      throw NEEDS_WRITE_LOCK;
    }
    this.locks?.requireHeld(lock);
    this.wrote = true;
  }

  #query(
    sql: string,
    parameters: readonly unknown[],
    writes: boolean,
    rowMode?: 'array',
  ): Promise<QueryResult> {
    return this.#flush(writes).query(sql, parameters, rowMode);
  }

  /** Sends what is held, with the savepoints that it needs, or that a write which follows does. */
  #flush(beforeWrite: boolean): Pipeline {
    this.#requireOpen();
    const { pipeline } = this;
    const held = this.#held;
    this.#held = [];
    let sent = 0;
    for (const [index, level] of this.#levels.entries()) {
      if (!level.saved && (beforeWrite || level.from < held.length)) {
        pipeline.post(statementsFor(builder, held.slice(sent, (sent = level.from))));
        pipeline.post([{ sql: `savepoint level${index + 1}`, parameters: [] }]);
        level.saved = true;
        this.savepoints++;
      }
      level.from = 0;
    }
    pipeline.post(statementsFor(builder, held.slice(sent)));
    return pipeline;
  }

  /** Outside a transaction, a statement would commit by itself. */
  #requireOpen(): void {
    if (this.#mode === undefined) throw new Error('The transaction has ended.');
  }
}
