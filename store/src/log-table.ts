import type { Kysely } from 'kysely';
import type { TSchema } from 'typebox';
import type { HolonError, JsonObject, LogPage } from '#protocol';
import { Columns } from './columns.ts';
import { type Filter, Keyset } from './keyset.ts';
import { type AnyTables, type Query, query } from './query.ts';
import type { Access } from './record-table.ts';

export interface LogDefinition<Entry> {
  readonly table: string;
  /**
   * Holds each log's last sequence number. It is apart from the owner's row, which may be large and
   * would be rewritten by every append.
   */
  readonly heads: string;
  /** The column of both tables that names the log's owner. */
  readonly ownerKey: keyof Entry & string;
  readonly owners: { notFound(id: string): HolonError };
  readonly dto: TSchema;
}

export interface Appended {
  readonly appended: number;
  readonly duplicates: number;
  readonly lastSeq: number;
}

type Head = { id: string };

/** One append-only log for each owner, numbered from 1 without gaps. */
export class LogTable<Entry extends { seq: number }> {
  readonly #definition: LogDefinition<Entry>;
  readonly #columns: Columns<Entry>;
  readonly #keyset: Keyset<Entry>;
  readonly #start: Query<Head, unknown>;
  readonly #head: Query<Head, JsonObject>;
  readonly #advance: Query<Head & { by: number }, unknown>;
  readonly #insert: Query<JsonObject, unknown>;

  constructor(definition: LogDefinition<Entry>) {
    const { table, heads, dto } = definition;
    const owner: string = definition.ownerKey;
    this.#definition = definition;
    this.#columns = new Columns(dto);
    this.#keyset = new Keyset(table, this.#columns);
    this.#start = query((db: Kysely<AnyTables>, { id }: Head) =>
      db.insertInto(heads).values({ [owner]: id, lastSeq: 0 }),
    );
    this.#head = query((db: Kysely<AnyTables>, { id }: Head) =>
      db.selectFrom(heads).select('lastSeq').where(owner, '=', id),
    );
    this.#advance = query((db: Kysely<AnyTables>, { id, by }: Head & { by: number }) =>
      db
        .updateTable(heads)
        .set((value) => ({ lastSeq: value('lastSeq', '+', by) }))
        .where(owner, '=', id),
    );
    this.#insert = query((db: Kysely<AnyTables>, row: JsonObject) =>
      db
        .insertInto(table)
        .values(this.#columns.values(row))
        .onConflict((conflict) => conflict.doNothing()),
    );
  }

  /** The topic that is announced when this log grows or goes. */
  topic(id: string): string {
    return `${this.#definition.table}/${id}`;
  }

  async start({ tx }: Access, id: string): Promise<void> {
    await this.#start.run(tx, { id });
  }

  /** Gives the entries their `seq`. One that repeats a unique key is skipped and takes no number. */
  async append({ tx, limits }: Access, id: string, entries: readonly Entry[]): Promise<Appended> {
    // Updating the head before reading it is what keeps two writers from taking the same numbers.
    await this.#advance.run(tx, { id, by: entries.length });
    const [head] = await this.#head.rows(tx, { id });
    if (head === undefined) throw this.#definition.owners.notFound(id);
    const reserved = head.lastSeq as number;
    let lastSeq = reserved - entries.length;
    for (const entry of entries) {
      entry.seq = lastSeq + 1;
      lastSeq += await this.#insert.run(tx, this.#columns.toRow(entry, limits.maxRecordBytes));
    }
    const duplicates = reserved - lastSeq;
    if (duplicates > 0) await this.#advance.run(tx, { id, by: -duplicates });
    if (duplicates < entries.length) tx.announce(this.topic(id));
    return { appended: entries.length - duplicates, duplicates, lastSeq };
  }

  async read(
    { tx, limits }: Access,
    id: string,
    filter: Filter<Entry>,
    { afterSeq = 0, limit }: { afterSeq?: number; limit?: number },
  ): Promise<LogPage<Entry>> {
    const [head] = await this.#head.rows(tx, { id });
    if (head === undefined) throw this.#definition.owners.notFound(id);
    const lastSeq = head.lastSeq as number;
    if (afterSeq >= lastSeq) return { items: [], lastSeq: afterSeq, hasMore: false };
    const { items, continueAt } = await this.#keyset.slice(
      tx,
      { [this.#definition.ownerKey]: id, ...filter },
      { beyond: afterSeq, order: 'asc', limit },
      limits,
    );
    return { items, lastSeq: continueAt ?? lastSeq, hasMore: continueAt !== undefined };
  }
}
