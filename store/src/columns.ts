import type { TSchema } from 'typebox';
import { fieldsOf, invalidParam, type JsonObject, wireBytes, withoutNull } from '#protocol';

/** Converts between a DTO and its row. There is one column for each field, under the same name. */
export class Columns<Dto extends object> {
  readonly names: readonly string[];
  readonly #json: readonly string[];
  readonly #flags: readonly string[];

  constructor(dto: TSchema) {
    const fields = Object.entries(fieldsOf(dto)).map(([name, schema]) => ({ name, ...withoutNull(schema) }));
    const ofType = (...types: (string | undefined)[]): string[] =>
      fields.filter(({ type }) => types.includes(type)).map(({ name }) => name);
    this.names = fields.map(({ name }) => name);
    this.#json = ofType('object', 'array', undefined);
    this.#flags = ofType('boolean');
  }

  /** The size is stored too, so that a page can be cut to its byte limit before any text is loaded. */
  toRow(record: Dto, maxBytes: number): JsonObject {
    const size = wireBytes(record);
    if (size > maxBytes) {
      throw invalidParam(
        '',
        `would make a record of ${size} bytes, and the limit is ${maxBytes}`,
        'Keep large content in an artifact (session-artifact/create) and refer to it by id.',
      );
    }
    const row: JsonObject = { ...record, wireBytes: size };
    for (const name of this.#json) if (row[name] !== null) row[name] = JSON.stringify(row[name]);
    for (const name of this.#flags) if (row[name] !== null) row[name] = Number(row[name]);
    return row;
  }

  /** Reuses the row, which is fresh from the driver. */
  fromRow(row: JsonObject): Dto {
    for (const name of this.#json) if (typeof row[name] === 'string') row[name] = JSON.parse(row[name]);
    for (const name of this.#flags) if (typeof row[name] === 'number') row[name] = row[name] === 1;
    return row as Dto;
  }

  /** The values of an insert, taken from a query's arguments. */
  values(args: JsonObject): JsonObject {
    return Object.fromEntries([...this.names, 'wireBytes'].map((name) => [name, args[name]]));
  }
}
