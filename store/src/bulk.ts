import type { Awaitable } from '#protocol';

/** A whole database in one transaction, for `copyDatabase`. */
export interface Bulk {
  rows(table: string, columns: readonly string[]): AsyncIterable<unknown[][]> | Iterable<unknown[][]>;
  insert(table: string, columns: readonly string[], rows: readonly unknown[][]): Awaitable<void>;
  count(table: string): Awaitable<number>;
  /** The highest `seq` that a table has ever given out. */
  lastSeq(table: string): Awaitable<number>;
  setLastSeq(table: string, seq: number): Awaitable<void>;
  commit(): Awaitable<void>;
  close(): Awaitable<void>;
}

/** A row may hold megabytes. */
export const BULK_ROWS = 100;

export function quoted(names: readonly string[]): string {
  return names.map((name) => `"${name}"`).join(', ');
}
