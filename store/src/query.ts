import type { Compilable, CompiledQuery, Generated, Kysely } from 'kysely';
import type { Awaitable } from '#protocol';
import type { Transaction } from './transaction.ts';

type Column<Value> = Value extends boolean ? number : Value extends object ? string : Value;

/** A DTO as it is stored: objects as JSON text, flags as 0 and 1, beside its place and its size. */
export type Row<Dto> = { [Field in keyof Dto]: Column<Dto[Field]> } & {
  seq: Generated<number>;
  wireBytes: number;
};

/** For the tables whose queries are derived from a DTO, where names are data and not types. */
export type AnyTables = Record<string, Record<string, unknown>>;

class Slot {
  readonly name: string | symbol;

  constructor(name: string | symbol) {
    this.name = name;
  }
}

const slots: object = new Proxy({}, { get: (_, name) => new Slot(name) });

export interface Query<Args, Result> {
  rows(tx: Transaction, args: Args): Awaitable<Result[]>;
  /** Returns how many rows changed. */
  run(tx: Transaction, args: Args): Awaitable<number>;
}

/**
 * A Kysely query that is compiled once, since building one takes longer than running it.
 * `build` sees stand-ins for its arguments: it may bind them, and must not look at them.
 */
export function query<Tables, Args extends object, Result>(
  build: (db: Kysely<Tables>, args: Args) => Compilable<Result>,
): Query<Args, Result> {
  let compiled: CompiledQuery | undefined;
  let compiledBy: Kysely<unknown> | undefined;

  function compile({ builder }: Transaction): CompiledQuery {
    if (compiled === undefined || compiledBy !== builder) {
      compiled = build(builder as Kysely<Tables>, slots as Args).compile();
      compiledBy = builder;
    }
    return compiled;
  }

  function bind(parameters: readonly unknown[], args: Args): unknown[] {
    return parameters.map((value) => (value instanceof Slot ? args[value.name as keyof Args] : value));
  }

  return {
    rows(tx, args) {
      const { sql, parameters } = compile(tx);
      return tx.rows(sql, bind(parameters, args)) as Awaitable<Result[]>;
    },
    run(tx, args) {
      const { sql, parameters } = compile(tx);
      return tx.run(sql, bind(parameters, args));
    },
  };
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
