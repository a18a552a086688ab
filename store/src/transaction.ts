import type { Kysely } from 'kysely';
import type { Awaitable } from '#protocol';
import type { Watch } from './changes.ts';

/** All that a handler sees of the database. It passes this to the store's typed queries. */
export interface Transaction {
  /** If `work` throws, what it wrote is undone and the rest of the transaction stands. */
  atomically<Result>(work: () => Awaitable<Result>): Promise<Result>;
  /** Wakes the topic's watchers once this transaction has committed. */
  announce(topic: string): void;

  /** Fires for any commit to the topic that this transaction cannot see, from any process. */
  watch(topic: string): Watch;
  /** Runs once what this transaction wrote or saw is certain to be on disk. */
  afterCommit(action: () => void): void;
}

/** The rest of a transaction, which only this folder uses. */
export interface SqlTransaction extends Transaction {
  /** Builds SQL in this engine's dialect, and runs none. */
  readonly builder: Kysely<unknown>;
  rows(sql: string, parameters: readonly unknown[]): Awaitable<unknown[]>;
  tuples(sql: string, parameters: readonly unknown[]): Awaitable<unknown[][]>;
  /** The rows of one select for each list of parameters, all together. */
  tuplesForEach(sql: string, lists: readonly (readonly unknown[])[]): Awaitable<unknown[][]>;
  /** For a statement that writes. Returns how many rows changed. */
  run(sql: string, parameters: readonly unknown[]): Awaitable<number>;
  /** A write whose count nobody needs, which spares a server's client the wait. If it fails, the transaction does. */
  send(sql: string, parameters: readonly unknown[]): void;
  /**
   * The same for an insert that no sent write depends on, so that it can wait for others of its kind.
   * Of those with one `key`, each replaces the row of the one before.
   */
  sendRow(sql: string, parameters: readonly unknown[], key?: string): void;
  readonly searchIndex: SearchIndex;
  /**
   * Facts about rows, kept to save reading them again. Nobody else can change them under a lock or in a
   * snapshot, and they are forgotten when the transaction ends or anything is undone or deleted.
   */
  readonly cache: Map<string, unknown>;
  /** Asks that what this transaction deletes leave the files as soon as other readers allow. */
  scrubAfterCommit(): void;
  /** Announces every topic, after a delete that reaches further than its caller can list. */
  announceAll(): void;
}

export function sqlOf(tx: Transaction): SqlTransaction {
  return tx as SqlTransaction;
}

/** How an engine gets the words of deleted entries out of its index. */
export interface SearchIndex {
  /** Whether that many entries are removed faster in bulk, which has to be followed by a whole merge. */
  prefersBulk(removed: number, total: number): boolean;
  /** Returns what `deleteEntries` does. */
  remove(tx: SqlTransaction, bulk: boolean, deleteEntries: () => Promise<boolean>): Promise<boolean>;
  /** Does a bounded part of the merge, and returns whether there may be more. */
  merge(tx: SqlTransaction, first: boolean): Promise<boolean>;
}
