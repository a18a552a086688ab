import * as Type from 'typebox';
import { Flag, FreeForm, Text } from './fields.ts';
import { closed, type JsonSchema, mapSchema, mapValues, nullMeansOmitted } from './json-schema.ts';
import type { Method } from './method.ts';

/** What a server accepts as params: no unknown fields, and `null` for each optional one. */
export function publishedParams(row: Method): JsonSchema {
  return mapSchema(closed(row.params), (part) => {
    if (!part.properties) return part;
    const properties = mapValues(part.properties, (field, name) => {
      if (!nullMeansOmitted(part, name)) return field;
      const { description, ...value } = field;
      return { description, anyOf: [value, { type: 'null' }] };
    });
    return { ...part, properties };
  });
}

export function errorSchema(): Type.TSchema {
  const issue = Type.Object({ path: Text('A JSON Pointer into the params.'), message: Text('The fault.') });
  return Type.Object(
    {
      code: Type.Integer(),
      message: Text('What went wrong, for a person.'),
      data: Type.Object({
        kind: Text('What went wrong, for a program. New kinds may appear.'),
        retriable: Flag('Whether the same call may succeed later.'),
        fix: Type.Optional(Text('What to do about it.')),
        issues: Type.Optional(Type.Array(issue)),
        details: Type.Optional(FreeForm('Facts that depend on the kind.')),
      }),
    },
    { title: 'Error' },
  );
}
