import * as Type from 'typebox';
import { type JsonSchema, mapSchema, mapValues, nullMeansOmitted, paramsSchema } from './json-schema.ts';
import type { MethodDefinition } from './method.ts';

/** Tells an optional field's own `null` from the one that is added below. */
export const NULL_IS_A_VALUE = 'Here null is a value, and does not mean that the field is left out.';

/** What a server accepts as params: no unknown fields, and `null` for each optional one. */
export function publishedParams(definition: MethodDefinition): JsonSchema {
  return mapSchema(paramsSchema(definition), (part) => {
    if (!part.properties) return part;
    const properties = mapValues(part.properties, (field, name) => {
      if (!nullMeansOmitted(part, name))
        return field.anyOf && !part.required?.includes(name)
          ? { $comment: NULL_IS_A_VALUE, ...field }
          : field;
      const { description, ...value } = field;
      return { description, anyOf: [value, { type: 'null' }] };
    });
    return { ...part, properties };
  });
}

export function errorSchema(): Type.TSchema {
  const text = (description: string): Type.TString => Type.String({ description });
  const issue = Type.Object({ path: text('A JSON Pointer into the params.'), message: text('The fault.') });
  return Type.Object(
    {
      code: Type.Integer(),
      message: text('What went wrong, for a person.'),
      data: Type.Object({
        kind: text('What went wrong, for a program. New kinds may appear.'),
        retriable: Type.Boolean({ description: 'Whether the same call may succeed later.' }),
        fix: Type.Optional(text('What to do about it.')),
        issues: Type.Optional(Type.Array(issue)),
        details: Type.Optional(
          Type.Unsafe({ description: 'Facts that depend on the kind.', type: 'object' }),
        ),
      }),
    },
    { title: 'Error' },
  );
}
