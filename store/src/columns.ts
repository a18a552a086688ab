import type { TSchema } from 'typebox';
import {
  escapeLineBreaks,
  fieldsOf,
  invalidParam,
  type JsonObject,
  mapValues,
  wireBytes,
  withoutNull,
} from '#protocol';
import { damagedRow } from './failures.ts';

/** `plain` is text that its schema confines to ASCII with nothing to escape: ids, times and choices. */
type Kind = 'json' | 'flag' | 'plain' | 'other';

interface Layout {
  readonly kinds: readonly Kind[];
  /** Cloned for each record, which gives all of them one shape and so keeps `JSON.stringify` fast. */
  readonly blank: JsonObject;
  /** The braces, names and commas of a record as JSON. */
  readonly punctuationBytes: number;
}

function layoutOf(dto: TSchema): Layout {
  const fields = fieldsOf(dto);
  const kinds = Object.values(fields).map((field): Kind => {
    const { type, pattern, enum: choices } = withoutNull(field);
    if (type === undefined || type === 'object' || type === 'array') return 'json';
    return type === 'boolean' ? 'flag' : type === 'string' && (pattern ?? choices) ? 'plain' : 'other';
  });
  const blank = mapValues(fields, () => null);
  return { kinds, blank, punctuationBytes: JSON.stringify(blank).length - 'null'.length * kinds.length };
}

export interface ColumnOptions<Dto> {
  /** The columns that tell one row from the others. Default: `id`. */
  readonly key?: readonly string[];
  /** What a record grows by when it is given to a caller. */
  readonly extraBytes?: (record: Dto) => number;
}

/** Those of every table, for the check of the whole database. */
export const everyTable = new Map<string, Pick<Columns<object>, 'key' | 'jsonNames'>>();

/** Converts between a DTO and its row. There is one column for each field, under the same name. */
export class Columns<Dto extends object> {
  readonly names: readonly string[];
  readonly key: readonly string[];
  readonly #table: string;
  readonly #dto: TSchema;
  readonly #extraBytes: ColumnOptions<Dto>['extraBytes'];
  /** Worked out on first use, since a short-lived process touches few tables. */
  #layout: Layout | undefined;

  constructor(table: string, dto: TSchema, { key = ['id'], extraBytes }: ColumnOptions<Dto> = {}) {
    this.names = Object.keys(fieldsOf(dto));
    this.key = key;
    this.#table = table;
    this.#dto = dto;
    this.#extraBytes = extraBytes;
    everyTable.set(table, this);
  }

  /** The columns of a tuple. */
  get stored(): string[] {
    return [...this.names, 'wireBytes'];
  }

  blank(): JsonObject {
    return { ...(this.#layout ??= layoutOf(this.#dto)).blank };
  }

  get jsonNames(): string[] {
    const { kinds } = (this.#layout ??= layoutOf(this.#dto));
    return this.names.filter((_, index) => kinds[index] === 'json');
  }

  /**
   * The values in the order of `names`, and then the record's size on the wire. That is stored so that
   * a page can be cut to its byte limit before any text is loaded.
   */
  toTuple(record: Dto, maxBytes: number): unknown[] {
    const { kinds, punctuationBytes } = (this.#layout ??= layoutOf(this.#dto));
    let size = punctuationBytes;
    const tuple = this.names.map((name, index): unknown => {
      const value = (record as JsonObject)[name];
      const kind = kinds[index];
      if (value === null) {
        size += 'null'.length;
        return null;
      }
      if (kind === 'json') {
        const text = JSON.stringify(value);
        size += Buffer.byteLength(escapeLineBreaks(text));
        return text;
      }
      size += kind === 'plain' ? (value as string).length + 2 : wireBytes(value);
      return kind === 'flag' ? Number(value) : value;
    });
    if (size > maxBytes) {
      throw invalidParam(
        '',
        `would make a record of ${size} bytes, and the limit is ${maxBytes}`,
        'Keep large content in an artifact (session-artifact/create) and refer to it by id.',
      );
    }
    tuple.push(size + (this.#extraBytes?.(record) ?? 0));
    return tuple;
  }

  /** Throws `storage_failed` for a column that is not the JSON it should be. With `salvage`, that one is null. */
  fromTuple(tuple: readonly unknown[], salvage = false): Dto {
    const { kinds, blank } = (this.#layout ??= layoutOf(this.#dto));
    const record = { ...blank };
    for (let index = 0; index < tuple.length; index++) {
      const value = tuple[index];
      if (value === null) continue;
      const kind = kinds[index];
      record[this.names[index] as string] =
        kind === 'json' ? this.#parse(tuple, index, salvage) : kind === 'flag' ? value === 1 : value;
    }
    return record as Dto;
  }

  #parse(tuple: readonly unknown[], index: number, salvage: boolean): unknown {
    try {
      return JSON.parse(tuple[index] as string);
    } catch {
      if (salvage) return null;
      const key = this.key.map((name) => tuple[this.names.indexOf(name)]).join(' ');
      throw damagedRow(this.#table, key, this.names[index] as string);
    }
  }

  /** Names the members of a tuple, for the values of an insert or an update. */
  named(tuple: readonly unknown[], only: readonly string[] = this.names): JsonObject {
    const values = only.map((name) => [name, tuple[this.names.indexOf(name)]]);
    return { ...Object.fromEntries(values), wireBytes: tuple[this.names.length] };
  }
}
