/** Writes that nobody waits for are kept back, so that they can go out together. */
import type { Kysely } from 'kysely';
import type { Batch } from '../transaction.ts';
import { encodeText } from './dialect.ts';

export interface Statement {
  readonly sql: string;
  readonly parameters: readonly unknown[];
}

export type HeldWrite =
  Statement | { readonly batch: Batch; readonly row: unknown; readonly key: string | undefined };

/** One statement for each batch. The other writes keep their order. */
export function statementsFor(db: Kysely<unknown>, writes: readonly HeldWrite[]): Statement[] {
  const statements: Statement[] = [];
  const batches = new Map<Batch, Map<unknown, unknown>>();
  for (const write of writes) {
    if ('sql' in write) {
      statements.push(write);
      continue;
    }
    const { batch, row, key = write } = write;
    const rows = batches.get(batch) ?? new Map();
    batches.set(batch, rows.set(key, rows.has(key) ? batch.merge(rows.get(key), row) : row));
  }
  for (const [batch, rows] of batches)
    statements[batch.goesFirst ? 'unshift' : 'push'](batch.compile(db, [...rows.values()], encodeText));
  return statements;
}
