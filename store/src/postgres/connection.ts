import type { Socket } from 'node:net';
import type { Client, Notification, QueryResult } from 'pg';
import type { Awaitable } from '#protocol';
import type { Changes, Watch } from '../changes.ts';
import type { Connection } from '../driver.ts';
import { tooNew } from '../sqlite/failures.ts';
import { encodeText, kyselyOn, search } from './dialect.ts';
import { isAway, lostDuringCommit } from './failures.ts';
import { WRITE_LOCK } from './open-client.ts';

const builder = kyselyOn();
const CHANNEL = 'holon';
/** PostgreSQL's limit, with room for text that is not ASCII. Past it, every waiter is woken. */
const MAX_NOTICE_BYTES = 7900;
/** TCP alone would wait a quarter of an hour for a server that has vanished. */
const MAX_SILENCE_MS = 60_000;
const STATE =
  'select version, extract(epoch from clock_timestamp())::float8 * 1000 as now, pg_backend_pid() as pid from "holonFormat"';
/** Short, because the same connection has reads to answer. The store tries again until its own limit. */
const BEGIN_WRITE = `begin; set local lock_timeout = '250ms'; select ${WRITE_LOCK}; set local lock_timeout = 0; ${STATE}`;
const BEGIN_READ = `begin isolation level repeatable read read only; ${STATE}`;

const terminated = (): Error => new Error('Connection terminated');

export interface Shared {
  readonly path: string;
  readonly formatVersion: number;
  /** It outlives a connection, and so do its waiters. */
  readonly changes: Changes;
  setTime(ms: number): void;
}

export class PostgresConnection implements Connection {
  readonly builder = builder;
  readonly search = search;
  readonly known = new Map<string, unknown>();
  fault: unknown;
  lost = false;
  readonly #client: Client;
  readonly #shared: Shared;
  readonly #names = new Map<string, string>();
  #announced: Set<string> | 'all' = new Set();
  #afterCommit: (() => void)[] = [];
  /** For each `atomically` that is open, whether it has written and so has a savepoint. */
  readonly #levels: boolean[] = [];
  #writing = false;
  #open = false;
  #pid = 0;
  /** How to fail each statement that has no answer yet. */
  readonly #unanswered = new Set<(error: unknown) => void>();

  constructor(client: Client, shared: Shared) {
    this.#client = client;
    this.#shared = shared;
    const lose = (): void => {
      this.lost = true;
      // Not left to `pg`: one pipelined statement that it never settled would stall every call.
      for (const fail of this.#unanswered) fail(terminated());
      shared.changes.wakeAll();
    };
    client
      .on('error', lose)
      .on('end', lose)
      .on('notification', (notice) => this.#hear(notice));
    const socket = client.connection.stream as Socket;
    socket.setTimeout(MAX_SILENCE_MS).on('timeout', () => this.#unanswered.size > 0 && socket.destroy());
    // On this very connection, which is told only between transactions. So no notice can overtake a watch.
    client.query(`listen ${CHANNEL}`).catch(lose);
  }

  async begin(write: boolean): Promise<void> {
    this.fault = undefined;
    this.known.clear();
    [this.#writing, this.#open] = [write, true];
    const results = (await this.#noting(
      this.#client.query(write ? BEGIN_WRITE : BEGIN_READ),
    )) as unknown as QueryResult[];
    const { version, now, pid } = (results.at(-1) as QueryResult).rows[0];
    const { path, formatVersion } = this.#shared;
    if (version > formatVersion) throw tooNew(path, version, formatVersion);
    this.#shared.setTime(now);
    this.#pid = pid;
  }

  async commit(): Promise<void> {
    const topics = this.#announced;
    const notice = topics === 'all' ? '' : JSON.stringify([...topics]);
    if (notice !== '[]')
      this.send(`select pg_notify('${CHANNEL}', $1)`, [
        Buffer.byteLength(notice) > MAX_NOTICE_BYTES ? '' : notice,
      ]);
    this.#open = false;
    const { command } = await this.#noting(this.#client.query('commit')).catch((error: unknown) => {
      throw this.#writing && isAway(error) ? lostDuringCommit(this.#shared.path) : error;
    });
    // That is how the server answers when a statement that nobody waited for has failed.
    if (command !== 'COMMIT') throw this.fault ?? new Error('The transaction was rolled back.');
    this.#announced = new Set();
    for (const action of this.#afterCommit.splice(0)) action();
    this.#wake(topics);
  }

  async rollBack(): Promise<void> {
    [this.#announced, this.#afterCommit] = [new Set(), []];
    const wasOpen = this.#open;
    this.#open = false;
    if (wasOpen && !this.lost)
      await this.#noting(this.#client.query('rollback')).catch(() => (this.lost = true));
  }

  async close(): Promise<void> {
    this.#client.removeAllListeners('end');
    await this.#client.end().catch(() => {});
  }

  async rows(sql: string, parameters: readonly unknown[]): Promise<unknown[]> {
    return (await this.#query(sql, parameters)).rows;
  }

  async tuples(sql: string, parameters: readonly unknown[]): Promise<unknown[][]> {
    return (await this.#query(sql, parameters, 'array')).rows;
  }

  async run(sql: string, parameters: readonly unknown[]): Promise<number> {
    this.#beforeWrite();
    return (await this.#query(sql, parameters)).rowCount ?? 0;
  }

  send(sql: string, parameters: readonly unknown[]): void {
    this.#beforeWrite();
    this.#query(sql, parameters).catch(() => {});
  }

  async atomically<Result>(work: () => Awaitable<Result>): Promise<Result> {
    const level = this.#levels.push(false);
    const actions = this.#afterCommit.length;
    try {
      return await work();
    } catch (error) {
      this.#afterCommit.length = actions;
      if (this.#levels.at(-1) && this.fault === undefined) {
        this.known.clear();
        await this.#query(`rollback to savepoint level${level}`, []);
      }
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

  /** Most refusals come before any change, so a savepoint is set only once one is about to be made. */
  #beforeWrite(): void {
    this.#levels.forEach((saved, index) => {
      if (!saved) this.#query(`savepoint level${index + 1}`, []).catch(() => {});
      this.#levels[index] = true;
    });
  }

  #query(text: string, parameters: readonly unknown[], rowMode?: 'array'): Promise<QueryResult> {
    // Outside a transaction, a statement would commit by itself.
    if (!this.#open) throw new Error('The transaction has ended.');
    let name = this.#names.get(text);
    if (name === undefined) this.#names.set(text, (name = `s${this.#names.size}`));
    this.#gather();
    return this.#noting(
      this.#client.query({ name, text, values: parameters.map(encodeText), rowMode } as never),
    );
  }

  /** Statements that nobody waits for go out in one packet with the next that somebody does. */
  #gather(): void {
    const { stream } = this.#client.connection;
    if (stream.writableCorked > 0) return;
    stream.cork();
    process.nextTick(() => stream.uncork());
  }

  /** Any failed statement ends a transaction here. */
  #noting<Result>(running: Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const fail = (error: unknown): void => {
        this.#unanswered.delete(fail);
        this.lost ||= isAway(error);
        reject((this.fault ??= error));
      };
      this.#unanswered.add(fail);
      running.then((result) => (this.#unanswered.delete(fail), resolve(result)), fail);
      if (this.lost) fail(terminated());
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
