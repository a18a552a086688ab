import { errorKinds } from './errors.ts';
import { type JsonSchema, mapSchema, mapValues } from './json-schema.ts';
import type { JsonObject } from './json-value.ts';
import type { Method } from './method.ts';
import type { Protocol } from './protocol.ts';
import { errorSchema, publishedParams } from './published-schemas.ts';

/** The OpenRPC 1.3 description of a protocol, as `rpc.discover` returns it. */
export function openRpcDocument(protocol: Protocol): JsonObject {
  const schemas: Record<string, JsonSchema> = { Error: errorSchema() };

  /** Titled schemas become components, so that code generators make one named type of each. */
  function share(schema: JsonSchema): JsonSchema {
    return mapSchema(schema, (part) => {
      if (part.title === undefined || !/^[\w.-]+$/.test(part.title)) return part;
      const shared = (schemas[part.title] ??= part);
      const same = JSON.stringify(shared) === JSON.stringify(part);
      return same ? { $ref: `#/components/schemas/${part.title}` } : part;
    });
  }

  const document = {
    openrpc: '1.3.2',
    info: { title: protocol.name, version: protocol.version },
    methods: [...protocol.methods].map(([name, row]) => describeMethod(name, row, share)),
    components: {
      schemas,
      errors: mapValues<{ code: number; meaning: string }, object>(errorKinds, ({ code, meaning }, kind) => ({
        code,
        message: meaning,
        data: { kind },
      })),
    },
  };
  // Plain data that shares nothing with the table, and has no `undefined` for a validator to trip on.
  return JSON.parse(JSON.stringify(document));
}

function describeMethod(name: string, row: Method, share: (schema: JsonSchema) => JsonSchema): object {
  const { properties = {}, required = [] } = publishedParams(row);
  const params = Object.entries(properties).map(([field, { description, ...schema }]) => ({
    name: field,
    description,
    required: required.includes(field),
    schema: share(schema),
  }));
  const example = Object.entries(row.example as JsonObject).map(([field, value]) => ({ name: field, value }));
  return {
    name,
    summary: row.summary,
    paramStructure: 'by-name',
    // OpenRPC wants the required ones first.
    params: params.sort((a, b) => Number(b.required) - Number(a.required)),
    result: { name: 'result', schema: share(row.result) },
    errors: row.errors.map((kind) => ({ $ref: `#/components/errors/${kind}` })),
    examples: [{ name: 'example', params: example }],
    'x-effect': row.effect,
    'x-before-initialize': row.beforeInitialize,
    'x-remote-scope': row.remoteScope,
  };
}
