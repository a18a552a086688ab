import type { Client, Notification, QueryResult } from 'pg';
import type { Awaitable } from '#protocol';
import type { Changes, Watch } from '../changes.ts';
import type { Connection } from '../driver.ts';
import { tooNew } from '../failures.ts';
import { forEach, joined, type Write } from './batches.ts';
import type { CommitMarks } from './commit-marks.ts';
import { encodeText, kyselyOn, searchIndex } from './dialect.ts';
import { isConnectionError, lostDuringCommit } from './failures.ts';
import { disconnect, WRITE_LOCK } from './open-client.ts';

const builder = kyselyOn();
const CHANNEL = 'holon';
/** PostgreSQL's limit, with room for text that is not ASCII. Past it, every waiter is woken. */
const MAX_NOTICE_BYTES = 7900;
/** Past this they go out between two calls, and the server works on them while the next calls run. */
const MAX_HELD = 256;
const STATE =
  'select version, extract(epoch from clock_timestamp())::float8 * 1000 as now, pg_backend_pid() as pid from "holonFormat"';
/** Short, because the same connection has reads to answer. The store tries again until its own limit. */
const BEGIN_WRITE = `begin; set local lock_timeout = '250ms'; select ${WRITE_LOCK}; set local lock_timeout = 0; ${STATE}`;
const BEGIN_READ = `begin isolation level repeatable read read only; ${STATE}`;

/** An `atomically` that is open. */
interface Level {
  /** Where its own writes begin among those held. */
  from: number;
  /** It needs a savepoint only once one of its writes goes out before it has ended. */
  saved: boolean;
}

export interface Shared {
  readonly path: string;
  readonly formatVersion: number;
  /** It outlives a connection, and so do its waiters. */
  readonly changes: Changes;
  readonly marks: CommitMarks;
  /** Asks over a new connection whether the last marked commit happened. Nothing, if that cannot be learnt soon. */
  landed(begunAtMs: number): Promise<boolean | undefined>;
  setTime(ms: number): void;
}

export class PostgresConnection implements Connection {
  readonly builder = builder;
  readonly searchIndex = searchIndex;
  readonly cache = new Map<string, unknown>();
  fault: unknown;
  lost = false;
  wrote = false;
  readonly #client: Client;
  readonly #shared: Shared;
  readonly #names = new Map<string, string>();
  /** Behind a pooler that shares sessions, a name must never stand for another process's statement. */
  readonly #prefix = crypto.randomUUID();
  #announced: Set<string> | 'all' = new Set();
  #afterCommit: (() => void)[] = [];
  /** Writes that nobody waits for, kept back so that they can go out together. */
  #held: Write[] = [];
  readonly #levels: Level[] = [];
  #begunAtMs = 0;
  #open = false;
  #pid = 0;

  constructor(client: Client, shared: Shared) {
    this.#client = client;
    this.#shared = shared;
    const lose = (): void => {
      this.lost = true;
      shared.changes.wakeAll();
    };
    client
      .on('error', lose)
      .on('end', lose)
      .on('notification', (notice) => this.#hear(notice));
    // On this very connection, which is told only between transactions. So no notice can overtake a watch.
    client.query(`listen ${CHANNEL}`).catch(lose);
  }

  async begin(write: boolean): Promise<void> {
    this.fault = undefined;
    this.cache.clear();
    [this.wrote, this.#open] = [false, true];
    const results = (await this.#noting(
      this.#client.query(write ? BEGIN_WRITE : BEGIN_READ),
    )) as unknown as QueryResult[];
    const { version, now, pid } = (results.at(-1) as QueryResult).rows[0];
    const { path, formatVersion } = this.#shared;
    if (version > formatVersion) throw tooNew(path, version, formatVersion);
    this.#shared.setTime(now);
    [this.#pid, this.#begunAtMs] = [pid, now];
  }

  async commit(): Promise<void> {
    const topics = this.#announced;
    const marked = this.wrote;
    if (marked) for (const { sql, parameters } of this.#shared.marks.next()) this.send(sql, parameters);
    const notice = topics === 'all' ? '' : JSON.stringify([...topics]);
    if (notice !== '[]')
      this.send(`select pg_notify('${CHANNEL}', $1)`, [
        Buffer.byteLength(notice) > MAX_NOTICE_BYTES ? '' : notice,
      ]);
    const committing = this.#afterHeld(false, () => this.#noting(this.#client.query('commit')));
    this.#open = false;
    const { command } = await committing.catch(async (error: unknown) => {
      const landed = marked && isConnectionError(error) && (await this.#shared.landed(this.#begunAtMs));
      if (landed) return { command: 'COMMIT' };
      throw landed === undefined ? lostDuringCommit(this.#shared.path) : error;
    });
    // That is how the server answers when a statement that nobody waited for has failed.
    if (command !== 'COMMIT') throw this.fault ?? new Error('The transaction was rolled back.');
    this.#announced = new Set();
    for (const action of this.#afterCommit.splice(0)) action();
    this.#wake(topics);
  }

  async rollBack(): Promise<void> {
    [this.#announced, this.#afterCommit, this.#held] = [new Set(), [], []];
    const wasOpen = this.#open;
    this.#open = false;
    if (wasOpen && !this.lost)
      await this.#noting(this.#client.query('rollback')).catch(() => (this.lost = true));
  }

  close(): Promise<void> {
    return disconnect(this.#client);
  }

  async rows(sql: string, parameters: readonly unknown[]): Promise<unknown[]> {
    return (await this.#afterHeld(false, () => this.#query(sql, parameters))).rows;
  }

  async tuples(sql: string, parameters: readonly unknown[]): Promise<unknown[][]> {
    return (await this.#afterHeld(false, () => this.#query(sql, parameters, 'array'))).rows;
  }

  tuplesForEach(select: string, lists: readonly (readonly unknown[])[]): Promise<unknown[][]> {
    const { sql, parameters } = forEach(select, lists);
    return this.tuples(sql, parameters);
  }

  async run(sql: string, parameters: readonly unknown[]): Promise<number> {
    this.wrote = true;
    return (await this.#afterHeld(true, () => this.#query(sql, parameters))).rowCount ?? 0;
  }

  send(sql: string, parameters: readonly unknown[]): void {
    this.#hold({ sql, parameters, row: undefined });
  }

  sendRow(sql: string, parameters: readonly unknown[], key?: string): void {
    this.#hold({ sql, parameters, row: key ?? parameters });
  }

  async atomically<Result>(work: () => Awaitable<Result>): Promise<Result> {
    if (this.#held.length >= MAX_HELD) this.#afterHeld(false, () => {});
    const level = { from: this.#held.length, saved: false };
    const depth = this.#levels.push(level);
    const actions = this.#afterCommit.length;
    try {
      return await work();
    } catch (error) {
      this.#afterCommit.length = actions;
      if (level.saved || this.#held.length > level.from) this.cache.clear();
      this.#held.length = level.from;
      if (level.saved && this.fault === undefined)
        await this.#query(`rollback to savepoint level${depth}`, []);
      throw error;
    } finally {
      this.#levels.pop();
    }
  }

  announce(topic: string): void {
    if (this.#announced !== 'all') this.#announced.add(topic);
  }

  announceAll(): void {
    this.#announced = 'all';
  }

  watch(topic: string): Watch {
    return this.#shared.changes.watch(topic);
  }

  afterCommit(action: () => void): void {
    this.#afterCommit.push(action);
  }

  /** Deleted rows leave the server's files when it vacuums them, which is its operator's to arrange. */
  scrubAfterCommit(): void {}

  #hold(write: Write): void {
    this.#requireOpen();
    this.#held.push(write);
    this.wrote = true;
  }

  /** Sends what is held, and in the same packet what `last` sends. */
  #afterHeld<Result>(lastWrites: boolean, last: () => Result): Result {
    this.#requireOpen();
    const { stream } = this.#client.connection;
    const held = this.#held;
    this.#held = [];
    stream.cork();
    try {
      let sent = 0;
      for (const [index, level] of this.#levels.entries()) {
        if (!level.saved && (lastWrites || level.from < held.length)) {
          this.#post(held.slice(sent, (sent = level.from)));
          this.#query(`savepoint level${index + 1}`, []).catch(() => {});
          level.saved = true;
        }
        level.from = 0;
      }
      this.#post(held.slice(sent));
      return last();
    } finally {
      stream.uncork();
    }
  }

  /** A failure is noted as the transaction's fault. */
  #post(writes: readonly Write[]): void {
    for (const { sql, parameters } of joined(writes)) this.#query(sql, parameters).catch(() => {});
  }

  /** Outside a transaction, a statement would commit by itself. */
  #requireOpen(): void {
    if (!this.#open) throw new Error('The transaction has ended.');
  }

  #query(text: string, parameters: readonly unknown[], rowMode?: 'array'): Promise<QueryResult> {
    let name = this.#names.get(text);
    if (name === undefined) this.#names.set(text, (name = `${this.#prefix}/${this.#names.size}`));
    return this.#noting(
      this.#client.query({ name, text, values: parameters.map(encodeText), rowMode } as never),
    );
  }

  /** Any failed statement ends a transaction here. */
  #noting<Result>(running: Promise<Result>): Promise<Result> {
    return running.catch((error: unknown) => {
      this.lost ||= isConnectionError(error);
      throw (this.fault ??= error);
    });
  }

  #hear({ processId, payload }: Notification): void {
    if (processId === this.#pid) return;
    try {
      this.#wake(JSON.parse(payload ?? '') as string[]);
    } catch {
      this.#wake('all');
    }
  }

  #wake(topics: Iterable<string> | 'all'): void {
    if (topics === 'all') this.#shared.changes.wakeAll();
    else for (const topic of topics) this.#shared.changes.wake(topic);
  }
}
