import { type Expression, type Kysely, sql, type SqlBool } from 'kysely';
import type { TSchema } from 'typebox';
import { v7 } from 'uuid';
import {
  defaultLimits,
  HolonError,
  type JsonObject,
  type Limits,
  type ListParams,
  type Page,
  quote,
  wireBytes,
} from '#protocol';
import { RowInsert, RowUpdate } from './batches.ts';
import { type ColumnOptions, Columns } from './columns.ts';
import { encodeCursor, rangeOf } from './cursor.ts';
import { type Filter, Keyset, type Range } from './keyset.ts';
import { type AnyTables, type Query, query, type Row, Variants } from './query.ts';
import { rowLock, sqlOf, type Transaction } from './transaction.ts';
import { visibilityOf } from './visibility.ts';

/** A transaction, with the limits of the connection that it serves. */
export interface Access {
  readonly tx: Transaction;
  readonly limits: Limits;
}

type TextField<Dto> = {
  [Field in keyof Dto & string]: Dto[Field] extends string | null ? Field : never;
}[keyof Dto & string];

type Derived<Dto> = {
  [Field in keyof Dto]: null extends Dto[Field] ? Field : Field & ('id' | 'createdAt' | 'updatedAt');
}[keyof Dto];
export type NewRecord<Dto> = Omit<Dto, Derived<Dto>> & Partial<Pick<Dto, Derived<Dto>>>;

interface TableOptions<Dto> extends ColumnOptions<Dto> {
  /** The lock under which a record can be inserted beside other writers. */
  readonly lockOf?: (record: Dto) => string | undefined;
}

/** Lets a record that is already at its size limit still take a longer status and an end time. */
const BOOKKEEPING_BYTES = 64;

/** An insert that does nothing, and changes no row, when a unique key is taken. */
export function insertUnlessTaken<Dto extends object>(
  table: string,
  columns: Columns<Dto>,
): Query<unknown[]> {
  return query((db: Kysely<AnyTables>, tuple: unknown[]) =>
    db
      .insertInto(table)
      .values(columns.named(tuple))
      .onConflict((conflict) => conflict.doNothing()),
  );
}

const anyDeletedGoal = query((db: Kysely<AnyTables>) =>
  db.selectFrom('deletedGoals').select('goalId').limit(1),
);

/** The queries that every kind of record needs, derived from its DTO. */
export class RecordTable<Dto extends { id: string }> {
  readonly table: string;
  /** What errors call one of these, such as "child lane". */
  readonly noun: string;
  /** Leaves out the rows of goals that are being deleted. */
  readonly visible: Expression<SqlBool> | undefined;
  readonly #columns: Columns<Dto>;
  readonly #keyset: Keyset<Dto>;
  readonly #variants = new Variants<Query<unknown[]>>();
  readonly #byId: Query<unknown[]>;
  readonly #insert: Query<unknown[]>;
  readonly #inserts: RowInsert;
  readonly #updates: RowUpdate;
  readonly #lockOf: TableOptions<Dto>['lockOf'];

  constructor(table: string, noun: string, dto: TSchema, options?: TableOptions<Dto>) {
    this.table = table;
    this.noun = noun;
    this.#columns = new Columns(table, dto, options);
    this.visible = visibilityOf(table, this.#columns.names);
    this.#keyset = new Keyset(table, this.#columns, this.visible);
    this.#byId = this.#selecting(this.#columns.names, ['id']);
    this.#insert = insertUnlessTaken(table, this.#columns);
    this.#inserts = new RowInsert(table, this.#columns.stored, { goesFirst: true });
    this.#updates = new RowUpdate(table);
    this.#lockOf = options?.lockOf;
  }

  /** Throws `not_found`. */
  async read({ tx }: Access, id: string): Promise<Dto> {
    const tuple = (await this.#byId.tuples(tx, [id]))[0];
    if (tuple === undefined) throw this.notFound(id);
    return this.#columns.fromTuple(tuple);
  }

  /** Like `read`, with null for whatever is damaged, so that such a record can still be deleted. */
  async salvage({ tx }: Access, id: string): Promise<Dto> {
    const tuple = (await this.#byId.tuples(tx, [id]))[0];
    if (tuple === undefined) throw this.notFound(id);
    return this.#columns.fromTuple(tuple, true);
  }

  /** Like `read`, without loading text that the caller has no use for. */
  async readField<Field extends TextField<Dto> | 'id'>(
    { tx }: Access,
    id: string,
    field: Field,
  ): Promise<Dto[Field]> {
    const select = this.#variants.get(field, () => this.#selecting([field], ['id']));
    const tuple = (await select.tuples(tx, [id]))[0];
    if (tuple === undefined) throw this.notFound(id);
    return tuple[0] as Dto[Field];
  }

  /** Tells a record from a later one with the same id, since sequence numbers are never reused. */
  async identity({ tx }: Access, id: string): Promise<unknown> {
    const select = this.#variants.get('seq', () => this.#selecting(['seq'], ['id']));
    return (await select.tuples(tx, [id]))[0]?.[0];
  }

  /** Throws `not_found` for an id that was given and names nothing. */
  async mustExist(access: Access, id: string | undefined): Promise<void> {
    if (id !== undefined) await this.readField(access, id, 'id');
  }

  /** Looks a record up by a unique key other than its id. */
  async find({ tx }: Access, key: Partial<Dto>): Promise<Dto | undefined> {
    const by = Object.keys(key);
    const select = this.#variants.get(`find ${by.join()}`, () => this.#selecting(this.#columns.names, by));
    const [tuple] = await select.tuples(tx, Object.values(key));
    return tuple && this.#columns.fromTuple(tuple);
  }

  async list({ tx, limits }: Access, filter: Filter<Dto>, params: ListParams): Promise<Page<Dto>> {
    const range = rangeOf(this.table, params);
    const { items, continueAt } = await this.#keyset.slice(tx, filter, range, limits);
    const nextCursor = continueAt === undefined ? null : encodeCursor(this.table, range.order, continueAt);
    return { items, nextCursor };
  }

  async newest(access: Access, filter: Filter<Dto>): Promise<Dto | undefined> {
    return (await this.list(access, filter, { order: 'desc', limit: 1 })).items[0];
  }

  /** Every match, oldest first. Only where a limit bounds their total size, as for one plan's steps. */
  async all({ tx }: Access, filter: Filter<Dto>): Promise<Dto[]> {
    const records: Dto[] = [];
    for (let beyond: number | undefined = 0; beyond !== undefined; ) {
      const range: Range = { beyond, order: 'asc', limit: defaultLimits.maxPageItems };
      const { items, continueAt } = await this.#keyset.slice(tx, filter, range, defaultLimits);
      records.push(...items);
      beyond = continueAt;
    }
    return records;
  }

  /** Some short fields of the matches as they are stored, oldest first, without the text that their records may hold. */
  pick<Field extends keyof Dto & string>(
    { tx }: Access,
    filter: Filter<Dto>,
    fields: readonly Field[],
    { afterSeq = 0, limit = Number.MAX_SAFE_INTEGER }: { afterSeq?: number; limit?: number } = {},
  ): Promise<(Pick<Row<Dto>, Field> & { seq: number })[]> {
    return this.#keyset.pick(tx, filter, fields, afterSeq, limit) as Promise<never[]>;
  }

  count({ tx }: Access, filter: Filter<Dto>): Promise<number> {
    return this.#keyset.count(tx, filter);
  }

  /** Inserts a record whose id, times and nullable fields may be left out. Whatever is not one of its fields is ignored. */
  create(access: Access & { readonly now: string }, fields: NewRecord<Dto>): Promise<Dto> {
    return this.insert(access, this.draft(access.now, fields));
  }

  draft(now: string, fields: NewRecord<Dto>): Dto {
    const record = this.#columns.blank();
    for (const name of this.#columns.names)
      record[name] =
        (fields as JsonObject)[name] ??
        (name === 'id' ? v7() : name === 'createdAt' || name === 'updatedAt' ? now : null);
    return record as Dto;
  }

  /** Throws `conflict` when the id or another unique key is taken. */
  async insert({ tx, limits }: Access, record: Dto): Promise<Dto> {
    const tuple = this.#columns.toTuple(record, limits.maxRecordBytes);
    if ((await this.#insert.run(tx, tuple, this.#lockOf?.(record))) === 1) return record;
    const isHidden =
      this.visible &&
      (await this.identity({ tx, limits }, record.id)) === undefined &&
      (await anyDeletedGoal.tuples(tx, {})).length > 0;
    if (isHidden)
      throw new HolonError('busy', `The ${this.noun} ${quote(record.id)} is still being deleted.`);
    throw new HolonError('conflict', `The ${this.noun} ${quote(record.id)} already exists.`, {
      fix: 'Choose another id, or leave it out. To repeat a call safely, give it an operationId.',
      details: { id: record.id },
    });
  }

  /** For a record whose id is free, and that has no other unique key. */
  sendInsert({ tx, limits }: Access, record: Dto): void {
    const tuple = this.#columns.toTuple(record, limits.maxRecordBytes);
    const lock = rowLock(this.table, record.id);
    sqlOf(tx).locks?.adopt(lock);
    this.#inserts.send(tx, tuple, lock);
  }

  /** Applies only while the status is still the one that was read, so it is right without a lock too. */
  async update({ tx, limits }: Access, current: Dto, changes: Partial<Dto>): Promise<Dto> {
    const { update, args, record } = this.#updating(limits, current, changes);
    if ((await update.run(tx, args)) === 1) return record;
    throw new HolonError('busy', `The ${this.noun} ${quote(record.id)} was changed by another writer.`);
  }

  /** For a record that was read in this transaction, and so cannot have changed. */
  sendUpdate({ tx, limits }: Access, current: Dto, changes: Partial<Dto>): Dto {
    const { update, args, record } = this.#updating(limits, current, changes);
    const connection = sqlOf(tx);
    if (connection.sendRow) {
      const row = this.#columns.named(args, ['id', ...Object.keys(changes)]);
      connection.sendRow(this.#updates, row, rowLock(this.table, record.id), record.id);
    } else update.send(tx, args);
    return record;
  }

  #updating(
    limits: Limits,
    current: Dto,
    changes: Partial<Dto>,
  ): { update: Query<unknown[]>; args: unknown[]; record: Dto } {
    const changed = Object.keys(changes);
    const record = { ...current, ...changes };
    // A record that came over a connection with a larger frame can still be changed over this one.
    const most = defaultLimits.maxRecordBytes;
    const maxBytes =
      limits.maxRecordBytes >= most
        ? most
        : Math.min(most, Math.max(limits.maxRecordBytes, wireBytes(current)));
    const tuple = this.#columns.toTuple(record, maxBytes + BOOKKEEPING_BYTES);
    const [idAt, statusAt] = [tuple.length, tuple.length + 1];
    const update = this.#variants.get(`update ${changed.join()}`, () =>
      query((db: Kysely<AnyTables>, args: unknown[]) =>
        db
          .updateTable(this.table)
          .set(this.#columns.named(args, changed))
          .where('id', '=', args[idAt])
          // An expression, or PostgreSQL may look for the row among all that have this status.
          .$if('status' in current, (builder) => builder.where(sql`"status" || ''`, '=', args[statusAt])),
      ),
    );
    return { update, args: [...tuple, current.id, (current as JsonObject).status], record };
  }

  async delete({ tx }: Access, id: string, lock?: string): Promise<void> {
    const remove = this.#variants.get('delete by id', () =>
      query((db: Kysely<AnyTables>, args: unknown[]) => db.deleteFrom(this.table).where('id', '=', args[0])),
    );
    await remove.run(tx, [id], lock);
    sqlOf(tx).cache.clear();
  }

  notFound(id: string): HolonError {
    return new HolonError('not_found', `There is no ${this.noun} ${quote(id)}.`, { details: { id } });
  }

  #selecting(columns: readonly string[], by: readonly string[]): Query<unknown[]> {
    return query((db: Kysely<AnyTables>, args: unknown[]) =>
      db
        .selectFrom(this.table)
        .select(columns)
        .where((where) =>
          where.and([
            ...by.map((column, index) => where(column, '=', args[index])),
            ...(this.visible ? [this.visible] : []),
          ]),
        ),
    );
  }
}
