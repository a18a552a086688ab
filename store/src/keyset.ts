import type { Kysely, SelectQueryBuilder } from 'kysely';
import { envelopeBytes, type JsonObject, type Limits } from '#protocol';
import type { Columns } from './columns.ts';
import { type AnyTables, type Query, query, Variants } from './query.ts';
import type { Transaction } from './transaction.ts';

export type Order = 'asc' | 'desc';

/** Columns and the value, or any of the values, that each must have. `undefined` matches all. */
export type Filter<Dto> = { readonly [Field in keyof Dto]?: Dto[Field] | readonly Dto[Field][] };

export interface Range {
  /** The rows after this sequence number, in the given order. */
  readonly beyond: number;
  readonly order: Order;
  readonly limit: number | undefined;
}

export interface Slice<Dto> {
  readonly items: Dto[];
  /** Where the next slice begins, if more rows match. */
  readonly continueAt: number | undefined;
}

interface SliceQueries {
  readonly sizes: Query<JsonObject, JsonObject>;
  readonly rows: Query<JsonObject, JsonObject>;
}

/** Reads a table in slices by `seq`, so that the last page costs what the first does. */
export class Keyset<Dto extends object> {
  readonly #table: string;
  readonly #columns: Columns<Dto>;
  readonly #variants = new Variants<SliceQueries>();

  constructor(table: string, columns: Columns<Dto>) {
    this.#table = table;
    this.#columns = columns;
  }

  async slice(tx: Transaction, filter: Filter<Dto>, range: Range, limits: Limits): Promise<Slice<Dto>> {
    const limit = range.limit ?? limits.defaultPageItems;
    // One more than asked for, to learn whether this slice is the last.
    const args: JsonObject = { beyond: range.beyond, limit: limit + 1 };
    const shape: [column: string, values: number][] = [];
    for (const [column, wanted] of Object.entries(filter)) {
      if (wanted === undefined) continue;
      const values = Array.isArray(wanted) ? wanted : [wanted];
      values.forEach((value, index) => (args[`${column}.${index}`] = value));
      shape.push([column, values.length]);
    }
    const queries = this.#variants.get(`${range.order} ${shape.join()}`, () =>
      this.#build(shape, range.order),
    );

    const sizes = (await queries.sizes.tuples(tx, args)) as [seq: number, bytes: number][];
    let room = limits.maxPageBytes - envelopeBytes;
    let count = 0;
    for (const [, bytes] of sizes) {
      room -= bytes + 1;
      if (count === limit || (room < 0 && count > 0)) break;
      count++;
    }
    if (count === 0) return { items: [], continueAt: undefined };

    const tuples = await queries.rows.tuples(tx, { ...args, limit: count });
    return {
      items: tuples.map((tuple) => this.#columns.fromTuple(tuple)),
      continueAt: count < sizes.length ? sizes[count - 1]?.[0] : undefined,
    };
  }

  #build(shape: readonly [string, number][], order: Order): SliceQueries {
    const select = (columns: readonly string[]): Query<JsonObject, JsonObject> =>
      query((db: Kysely<AnyTables>, args: JsonObject) => {
        let builder: SelectQueryBuilder<AnyTables, string, JsonObject> = db
          .selectFrom(this.#table)
          .select(columns)
          .where('seq', order === 'asc' ? '>' : '<', args.beyond);
        for (const [column, count] of shape) {
          const values = Array.from({ length: count }, (_, index) => args[`${column}.${index}`]);
          builder = count === 1 ? builder.where(column, '=', values[0]) : builder.where(column, 'in', values);
        }
        return builder.orderBy('seq', order).limit(args.limit as number);
      });
    return { sizes: select(['seq', 'wireBytes']), rows: select(this.#columns.names) };
  }
}
