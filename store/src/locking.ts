/** How a write gets the rows that it is about to change. On SQLite, and where it has the database to itself, it just reads them. */
import type { Awaitable } from '#protocol';
import { sqlOf, type Transaction } from './transaction.ts';

/** Locks a row, and in the same round trip reads what the lock protects. Nothing, if the row is missing. */
export function readLocked(
  tx: Transaction,
  table: string,
  id: string,
  read: () => Awaitable<unknown[][]>,
): Awaitable<unknown[][]> {
  const { locks } = sqlOf(tx);
  if (locks === undefined) return read();
  return Promise.all([locks.requireRow(table, id), read()]).then(([exists, rows]) => (exists ? rows : []));
}

/** Keeps other writers from what has no row to lock. */
export async function lockName(tx: Transaction, name: string): Promise<void> {
  await sqlOf(tx).locks?.requireName(name);
}
