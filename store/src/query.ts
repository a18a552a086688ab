import { type Compilable, type Expression, type Generated, type Kysely, sql } from 'kysely';
import type { Awaitable } from '#protocol';
import { sqlOf, type Transaction } from './transaction.ts';

type Column<Value> = Value extends boolean ? number : Value extends object ? string : Value;

/** A DTO as it is stored: objects as JSON text, flags as 0 and 1, beside its place and its size. */
export type Row<Dto> = { [Field in keyof Dto]: Column<Dto[Field]> } & {
  seq: Generated<number>;
  wireBytes: number;
};

/** For the tables whose queries are derived from a DTO, where names are data and not types. */
export type AnyTables = Record<string, Record<string, unknown>>;

/** Stands for one argument while a query is built. */
class Slot {
  readonly key: string | number;

  constructor(key: string) {
    // An array is read much faster by a number than by its digits.
    this.key = /^\d+$/.test(key) ? Number(key) : key;
  }
}

const slots: object = new Proxy({}, { get: (_, key) => new Slot(String(key)) });

/** A Kysely query that is compiled once, since building one takes longer than running it. */
export class Query<Args extends object, Result = unknown> {
  readonly #build: (db: Kysely<unknown>, args: Args) => Compilable<Result>;
  #compiledBy: Kysely<unknown> | undefined;
  #sql = '';
  #parameters: readonly unknown[] = [];

  /** `build` sees stand-ins for its arguments: it may bind them, and must not look at them. */
  constructor(build: (db: Kysely<unknown>, args: Args) => Compilable<Result>) {
    this.#build = build;
  }

  rows(tx: Transaction, args: Args): Awaitable<Result[]> {
    const parameters = this.#bind(tx, args);
    return sqlOf(tx).rows(this.#sql, parameters) as Awaitable<Result[]>;
  }

  /** Rows as arrays in the order of the selection, which the driver makes in two thirds of the time. */
  tuples(tx: Transaction, args: Args): Awaitable<unknown[][]> {
    const parameters = this.#bind(tx, args);
    return sqlOf(tx).tuples(this.#sql, parameters);
  }

  /** Returns how many rows changed. */
  run(tx: Transaction, args: Args, lock?: string): Awaitable<number> {
    const parameters = this.#bind(tx, args);
    return sqlOf(tx).run(this.#sql, parameters, lock);
  }

  send(tx: Transaction, args: Args, lock?: string): void {
    const parameters = this.#bind(tx, args);
    sqlOf(tx).send(this.#sql, parameters, lock);
  }

  #bind(tx: Transaction, args: Args): unknown[] {
    const { builder } = sqlOf(tx);
    if (this.#compiledBy !== builder) {
      const compiled = this.#build(builder, slots as Args).compile();
      this.#sql = compiled.sql;
      this.#parameters = compiled.parameters;
      this.#compiledBy = builder;
    }
    return this.#parameters.map((value) => (value instanceof Slot ? args[value.key as keyof Args] : value));
  }
}

/** The same as `new Query`, with the tables' type taken from `build`. */
export function query<Tables, Args extends object, Result>(
  build: (db: Kysely<Tables>, args: Args) => Compilable<Result>,
): Query<Args, Result> {
  return new Query(build as (db: unknown, args: Args) => Compilable<Result>);
}

/** A query as other folders get it: a function that returns its rows. */
export function select<Tables, Args extends object, Result>(
  build: (db: Kysely<Tables>, args: Args) => Compilable<Result>,
): (tx: Transaction, args: Args) => Awaitable<Result[]> {
  const compiled = query(build);
  return (tx, args) => compiled.rows(tx, args);
}

/** The same for a statement that writes. The function returns how many rows changed. */
export function change<Tables, Args extends object>(
  build: (db: Kysely<Tables>, args: Args) => Compilable,
  lockOf?: (args: Args) => string,
): (tx: Transaction, args: Args) => Awaitable<number> {
  const compiled = query(build);
  return (tx, args) => compiled.run(tx, args, lockOf?.(args));
}

/** For `limit`. Given a bare parameter there, SQLite compiles the statement anew each time that it runs. */
export function atMost(count: unknown): Expression<number> {
  return sql<number>`cast(${count} as bigint)`;
}

/** The variants of a query whose shape depends on its filters. Keys come from code, so they are few. */
export class Variants<Variant> {
  readonly #made = new Map<string, Variant>();

  get(key: string, make: () => Variant): Variant {
    let variant = this.#made.get(key);
    if (variant === undefined) this.#made.set(key, (variant = make()));
    return variant;
  }
}
