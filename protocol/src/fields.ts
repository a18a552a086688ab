import * as Type from 'typebox';
import { type JsonObject, mapValues } from '#rpc';

export function Id(description: string): Type.TString {
  return Type.String({
    description,
    pattern: '^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$',
    $comment: 'must be 1 to 128 letters, digits or . _ : -, starting with a letter or digit',
  });
}

export function Text(description: string): Type.TString {
  return Type.String({ description });
}

export function Name(description: string): Type.TString {
  return Type.String({ description, minLength: 1 });
}

/** Text that is indexed, and so has to stay short. */
export function Key(description: string): Type.TString {
  return Type.String({ description, minLength: 1, maxLength: 512 });
}

export function Flag(description: string): Type.TBoolean {
  return Type.Boolean({ description });
}

export function Count(description: string, options?: Type.TNumberOptions): Type.TInteger {
  return Type.Integer({ description, minimum: 0, maximum: Number.MAX_SAFE_INTEGER, ...options });
}

export function Timestamp(description: string): Type.TString {
  return Type.String({
    description,
    pattern: '^\\d{4}-\\d{2}-\\d{2}[Tt]\\d{2}:\\d{2}:\\d{2}(\\.\\d{1,9})?([Zz]|[+-]\\d{2}:\\d{2})$',
    $comment: 'must be an RFC 3339 time, such as 2026-01-31T09:30:00Z',
  });
}

export function OneOf<const Value extends string>(
  values: readonly Value[],
  description: string,
  options?: { default: NoInfer<Value> },
): Type.TUnsafe<Value> {
  return Type.Unsafe<Value>({ description, type: 'string', enum: values, ...options });
}

export function FreeForm(description: string): Type.TUnsafe<JsonObject> {
  return Type.Unsafe<JsonObject>({ description, type: 'object' });
}

export function AnyJson(description: string): Type.TUnknown {
  return Type.Unknown({ description });
}

export function Nullable<Schema extends Type.TSchema>(schema: Schema): Type.TUnion<[Schema, Type.TNull]> {
  return Type.Union([schema, Type.Null()]);
}

const metadata = FreeForm('Any JSON object, stored and returned as it is.');

/** The params that every method which makes a record takes. */
export const creationFields = {
  id: Type.Optional(Id('An id of your own. Left out, a UUIDv7 is made.')),
  metadata: Type.Optional(metadata),
};

/** The fields that close every record. */
export const recordFields = {
  metadata: Nullable(metadata),
  createdAt: Timestamp('When the record was stored.'),
};

/** The same, for a record that can change. */
export const changingRecordFields = {
  ...recordFields,
  updatedAt: Timestamp('When the record last changed.'),
};

/** The fields of a stored record that a DTO has. */
export function asRecord<Dto extends Type.TObject>(dto: Dto, stored: Type.Static<Dto>): Type.Static<Dto> {
  return mapValues(dto.properties, (_, name) => (stored as JsonObject)[name]) as Type.Static<Dto>;
}
