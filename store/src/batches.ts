/** A statement costs a server and its client far more than a row does, so these make one statement for many rows. */
import { type Expression, type InsertQueryBuilder, type Kysely, sql } from 'kysely';
import { type JsonObject, mapValues } from '#protocol';
import { type AnyTables, type Query, query, Variants } from './query.ts';
import { type Batch, sqlOf, type Transaction } from './transaction.ts';

type Tuple = readonly unknown[];
type Encode = (value: unknown) => unknown;
type Db = Kysely<AnyTables>;
type Insert = InsertQueryBuilder<AnyTables, string, unknown>;

/** Sent as bytes, which the client passes on as they are. */
const asJson = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));

interface InsertOptions {
  readonly onConflict?: (insert: Insert) => Insert;
  readonly goesFirst?: boolean;
}

/** An insert whose result nobody waits for. */
export class RowInsert implements Batch<Tuple> {
  readonly goesFirst: boolean;
  readonly #columns: readonly string[];
  /** Cloned for each row, which gives all of them one shape and so keeps `JSON.stringify` fast. */
  readonly #blank: JsonObject;
  readonly #one: Query<Tuple>;
  readonly #many: (db: Db) => Insert;
  #sql: string | undefined;

  constructor(table: string, columns: readonly string[], options: InsertOptions = {}) {
    const { onConflict = (insert) => insert, goesFirst = false } = options;
    this.goesFirst = goesFirst;
    this.#columns = columns;
    this.#blank = Object.fromEntries(columns.map((name) => [name, undefined]));
    this.#one = query((db: Db, tuple: Tuple) =>
      onConflict(
        db.insertInto(table).values(Object.fromEntries(columns.map((name, at) => [name, tuple[at]]))),
      ),
    );
    this.#many = (db) => {
      const given = sql<JsonObject>`json_populate_recordset(null::${sql.table(table)}, $1)`.as('given');
      return onConflict(
        db.insertInto(table).columns(columns).expression(db.selectFrom(given).select(columns)),
      );
    };
  }

  /** Of the rows with one `key`, the last counts. */
  send(tx: Transaction, tuple: Tuple, lock: string, key?: string): void {
    const connection = sqlOf(tx);
    if (connection.sendRow) connection.sendRow(this, tuple, lock, key);
    else this.#one.send(tx, tuple);
  }

  merge(_earlier: Tuple, later: Tuple): Tuple {
    return later;
  }

  compile(db: Kysely<unknown>, tuples: readonly Tuple[], encode: Encode): ReturnType<Batch['compile']> {
    const columns = this.#columns;
    const rows = tuples.map((tuple) => {
      const row = { ...this.#blank };
      for (let at = 0; at < columns.length; at++)
        if (tuple[at] !== null) row[columns[at] as string] = encode(tuple[at]);
      return row;
    });
    return { sql: (this.#sql ??= this.#many(db as Db).compile().sql), parameters: [asJson(rows)] };
  }
}

/** On a server: changes to records, each of which holds its `id` and the columns to set. */
export class RowUpdate implements Batch<JsonObject> {
  readonly goesFirst = false;
  readonly #table: string;
  readonly #variants = new Variants<string>();

  constructor(table: string) {
    this.#table = table;
  }

  merge(earlier: JsonObject, later: JsonObject): JsonObject {
    return { ...earlier, ...later };
  }

  compile(db: Kysely<unknown>, rows: readonly JsonObject[], encode: Encode): ReturnType<Batch['compile']> {
    const changed = [...new Set(rows.flatMap(Object.keys))].filter((name) => name !== 'id').sort();
    const text = this.#variants.get(changed.join(), () => {
      const [table, columns] = [sql.table(this.#table), sql.join(changed.map((name) => sql.ref(name)))];
      // The inner select has the parameter parsed once, and not for each row.
      const merged = sql`jsonb_populate_record(stored, (select $1::json::jsonb) -> stored."id")`;
      return sql`update ${table} stored set (${columns}) = (select ${columns} from ${merged}) where "id" = any($2)`.compile(
        db,
      ).sql;
    });
    const byId = Object.fromEntries(rows.map((row) => [row.id, mapValues(row, encode)]));
    return { sql: text, parameters: [asJson(byId), Object.keys(byId)] };
  }
}

/** On a server: a select for each of several lists of arguments, with all their rows together. */
export function selectForEach<Tables, Args extends readonly unknown[]>(
  types: { readonly [At in keyof Args]: 'text' | 'bigint' },
  build: (db: Kysely<Tables>, args: Args) => Expression<unknown>,
): (tx: Transaction, each: readonly Args[]) => Promise<unknown[][]> {
  const names = types.map((_, at) => `p${at}`);
  const all = query((db: Kysely<Tables>, lists: unknown[][]) => {
    const arrays = sql.join(types.map((type, at) => sql`${lists[at]}::${sql.raw(type)}[]`));
    const one = build(db, names.map((name) => sql.ref(`given.${name}`)) as unknown as Args);
    // `offset 0` keeps the plan that the select has for one list.
    const statement = sql`select found.* from unnest(${arrays}) given(${sql.raw(names.join())}), lateral (select * from ${one} one offset 0) found`;
    return { compile: () => statement.compile(db) };
  });
  return async (tx, each) =>
    each.length === 0
      ? []
      : all.tuples(
          tx,
          names.map((_, at) => each.map((args) => args[at])),
        );
}
