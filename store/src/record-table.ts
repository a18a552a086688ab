import type { Kysely } from 'kysely';
import type { TSchema } from 'typebox';
import { HolonError, type JsonObject, type Limits, type ListParams, type Page, quote } from '#protocol';
import { Columns } from './columns.ts';
import { encodeCursor, rangeOf } from './cursor.ts';
import { type Filter, Keyset } from './keyset.ts';
import { type AnyTables, type Query, query, Variants } from './query.ts';
import type { Transaction } from './transaction.ts';

/** A transaction, with the limits of the connection that it serves. */
export interface Access {
  readonly tx: Transaction;
  readonly limits: Limits;
}

/** Lets a record that is already at its size limit still take a longer status and an end time. */
const BOOKKEEPING_BYTES = 64;

/** The queries that every kind of record needs, derived from its DTO. */
export class RecordTable<Dto extends { id: string }> {
  /** What errors call one of these, such as "child lane". */
  readonly noun: string;
  readonly #table: string;
  readonly #columns: Columns<Dto>;
  readonly #keyset: Keyset<Dto>;
  readonly #variants = new Variants<Query<JsonObject, unknown>>();
  readonly #byId: Query<JsonObject, unknown>;

  constructor(table: string, noun: string, dto: TSchema) {
    this.noun = noun;
    this.#table = table;
    this.#columns = new Columns(dto);
    this.#keyset = new Keyset(table, this.#columns);
    this.#byId = this.#selecting(this.#columns.names, ['id']);
  }

  /** Throws `not_found`. */
  async read({ tx }: Access, id: string): Promise<Dto> {
    const [row] = await this.#byId.rows(tx, { id });
    if (row === undefined) throw this.notFound(id);
    return this.#columns.fromRow(row as JsonObject);
  }

  /** Like `read`, without loading text that the caller has no use for. */
  async readFields<Field extends keyof Dto & string>(
    { tx }: Access,
    id: string,
    ...fields: Field[]
  ): Promise<Pick<Dto, Field>> {
    const select = this.#variants.get(`fields ${fields.join()}`, () => this.#selecting(fields, ['id']));
    const [row] = await select.rows(tx, { id });
    if (row === undefined) throw this.notFound(id);
    return this.#columns.fromRow(row as JsonObject);
  }

  /** Throws `not_found` for an id that was given and names nothing. */
  async mustExist(access: Access, id: string | undefined): Promise<void> {
    if (id !== undefined) await this.readFields(access, id, 'id');
  }

  /** Looks a record up by a unique key other than its id. */
  async find({ tx }: Access, key: Partial<Dto>): Promise<Dto | undefined> {
    const by = Object.keys(key);
    const select = this.#variants.get(`find ${by.join()}`, () => this.#selecting(this.#columns.names, by));
    const [row] = await select.rows(tx, key);
    return row === undefined ? undefined : this.#columns.fromRow(row as JsonObject);
  }

  async list({ tx, limits }: Access, filter: Filter<Dto>, params: ListParams): Promise<Page<Dto>> {
    const range = rangeOf(this.#table, params);
    const { items, continueAt } = await this.#keyset.slice(tx, filter, range, limits);
    const nextCursor = continueAt === undefined ? null : encodeCursor(this.#table, range.order, continueAt);
    return { items, nextCursor };
  }

  /** Throws `conflict` when the id or another unique key is taken. */
  async insert({ tx, limits }: Access, record: Dto): Promise<Dto> {
    const insert = this.#variants.get('insert', () =>
      query((db: Kysely<AnyTables>, row: JsonObject) =>
        db
          .insertInto(this.#table)
          .values(this.#columns.values(row))
          .onConflict((conflict) => conflict.doNothing()),
      ),
    );
    if ((await insert.run(tx, this.#columns.toRow(record, limits.maxRecordBytes))) === 1) return record;
    throw new HolonError('conflict', `The ${this.noun} ${quote(record.id)} already exists.`, {
      fix: 'Choose another id, or leave it out. To repeat a call safely, give it an operationId.',
      details: { id: record.id },
    });
  }

  /** Applies only while the status is still the one that was read, so it is right without a lock too. */
  async update({ tx, limits }: Access, current: Dto, changes: Partial<Dto>): Promise<Dto> {
    const changed = [...Object.keys(changes), 'wireBytes'];
    const statusRead = 'status' in current ? current.status : undefined;
    const update = this.#variants.get(`update ${changed.join()}`, () =>
      query((db: Kysely<AnyTables>, row: JsonObject) =>
        db
          .updateTable(this.#table)
          .set(Object.fromEntries(changed.map((name) => [name, row[name]])))
          .where('id', '=', row.id)
          .$if(statusRead !== undefined, (builder) => builder.where('status', '=', row.statusRead)),
      ),
    );
    const record = { ...current, ...changes };
    const row = this.#columns.toRow(record, limits.maxRecordBytes + BOOKKEEPING_BYTES);
    if ((await update.run(tx, { ...row, statusRead })) === 1) return record;
    throw new HolonError('busy', `The ${this.noun} ${quote(record.id)} was changed by another writer.`);
  }

  async delete({ tx }: Access, id: string): Promise<void> {
    const remove = this.#variants.get('delete', () =>
      query((db: Kysely<AnyTables>, args: JsonObject) =>
        db.deleteFrom(this.#table).where('id', '=', args.id),
      ),
    );
    await remove.run(tx, { id });
  }

  notFound(id: string): HolonError {
    return new HolonError('not_found', `There is no ${this.noun} ${quote(id)}.`, { details: { id } });
  }

  #selecting(columns: readonly string[], by: readonly string[]): Query<JsonObject, unknown> {
    return query((db: Kysely<AnyTables>, args: JsonObject) =>
      db
        .selectFrom(this.#table)
        .select(columns)
        .where((where) => where.and(by.map((column) => where(column, '=', args[column])))),
    );
  }
}
