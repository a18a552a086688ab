/** All that differs between SQLite and PostgreSQL is behind these. Each has a folder of its own. */
import type { Kysely } from 'kysely';
import type { Awaitable, HolonError } from '#protocol';
import type { Hit, Wanted } from './domains/recall.ts';
import type { SqlTransaction } from './transaction.ts';

export interface OpenOptions {
  readonly create: boolean;
  readonly lockWaitMs: number;
  readonly migrations: readonly ((db: Kysely<unknown>, dialect: Dialect) => Promise<void>)[];
}

/** What a migration cannot say in SQL that both engines take. */
export interface Dialect {
  createSearchIndex(db: Kysely<unknown>): Promise<void>;
}

/** A store's one connection. Between `begin` and `commit` it is the transaction. */
export interface Connection extends SqlTransaction {
  /** What has doomed this transaction, whatever the handler that met it went on to throw or return. */
  readonly fault: unknown;
  /** It cannot be used again. */
  readonly lost: boolean;
  /** Whether the latest transaction changed anything. */
  readonly wrote: boolean;
  /** A write takes the database's one write lock, so that commits become visible in the order of their numbers. */
  begin(write: boolean): Awaitable<void>;
  commit(): Awaitable<void>;
  rollBack(): Awaitable<void>;
  close(): Awaitable<void>;
}

export interface Driver {
  /** For people. It never holds a password. */
  readonly path: string;
  /** Whether a statement is a round trip, which makes it worth reading ahead for a group. */
  readonly remote: boolean;
  /** The clock of leases and stored times, where that is not this machine's. */
  readonly clock?: () => Date;
  /** Returns a migrated database, or nothing when there is none and `create` is off. */
  connect(): Promise<Connection | undefined>;
  /** Runs on a connection of its own, and off the event loop. */
  search(wanted: Wanted): Promise<Hit[]>;
  /** Such as a disk that is full. */
  placeFault?(): string | undefined;
  /** Releases what it has besides its connection. */
  close?(): Promise<void>;
  /** Whether a group could not begin for a reason that passes, such as another process's lock. */
  isTransient(error: unknown): boolean;
  /** The typed error for a fault of the database. Anything else is a bug, and is left as it is. */
  failure(error: unknown): HolonError | undefined;
}

/** A pause before trying a lock again, uneven so that waiting processes do not move in step. */
export function retryDelayMs(): number {
  return 1 + Math.random() * 4;
}
