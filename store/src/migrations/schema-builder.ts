import type { CreateTableBuilder, Kysely } from 'kysely';
import type { Dialect } from '../driver.ts';

/**
 * A released migration never changes, and so neither may these: they are part of each one that uses them.
 * Tables put long text last, because SQLite has to walk past it to reach any later column.
 */

export type Migration = (db: Kysely<unknown>, dialect: Dialect) => Promise<void>;

type Table = CreateTableBuilder<string, string>;

/** `seq` is never reused, so a cursor stays right after the newest rows have been deleted. */
export function recordTable(db: Kysely<unknown>, name: string): Table {
  return db.schema
    .createTable(name)
    .addColumn('seq', 'integer', (column) => column.primaryKey().autoIncrement())
    .addColumn('wireBytes', 'integer', (column) => column.notNull())
    .addColumn('id', 'text', (column) => column.notNull().unique())
    .addColumn('createdAt', 'text', (column) => column.notNull());
}

/** Adds text columns. A name that ends in `?` may be null. */
export function text(...names: string[]): (table: Table) => Table {
  return (table) =>
    names.reduce(
      (built, name) =>
        built.addColumn(name.replace('?', ''), 'text', (column) =>
          name.endsWith('?') ? column : column.notNull(),
        ),
      table,
    );
}

export function integer(...names: string[]): (table: Table) => Table {
  return (table) =>
    names.reduce((built, name) => built.addColumn(name, 'integer', (column) => column.notNull()), table);
}

/** The row is deleted with its owner. */
export function ownedBy(name: string, owners: string): (table: Table) => Table {
  return (table) =>
    table.addColumn(name, 'text', (column) =>
      column.notNull().references(`${owners}.id`).onDelete('cascade'),
    );
}

export function mayBeOwnedBy(name: string, owners: string): (table: Table) => Table {
  return (table) =>
    table.addColumn(name, 'text', (column) => column.references(`${owners}.id`).onDelete('cascade'));
}

export interface IndexOptions {
  readonly unique?: boolean;
  /** Leaves out the rows where this column is null, which then cost the index nothing to write. */
  readonly whereSet?: string;
}

export async function index(
  db: Kysely<unknown>,
  table: string,
  columns: string[],
  { unique, whereSet }: IndexOptions = {},
): Promise<void> {
  let builder = db.schema
    .createIndex([table, ...columns].join('_'))
    .on(table)
    .columns(columns);
  if (unique) builder = builder.unique();
  if (whereSet) builder = builder.where(whereSet, 'is not', null);
  await builder.execute();
}

/** Each gives a list its order under one filter. */
export async function listedBy(db: Kysely<unknown>, table: string, ...columns: string[]): Promise<void> {
  for (const column of columns) await index(db, table, [column, 'seq']);
}
