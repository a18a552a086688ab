import { asTexts, type JsonObject, type JsonSchema, mapValues, readOpenRpc } from '#protocol';
import { NamedTypes } from './named-types.ts';
import { type ContractSource, documentOf } from './source.ts';

export interface ContractSchemas {
  readonly openrpc: JsonObject;
  /** One draft-07 schema in which every type has a name of its own, for code generators such as quicktype. */
  readonly bundle: JsonObject;
}

export function contractSchemas(source: ContractSource): ContractSchemas {
  const openrpc = documentOf(source);
  const protocol = readOpenRpc(openrpc);
  const { definitions } = new NamedTypes(protocol, ['Protocol']);
  const bundle = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Protocol',
    description: `The types of ${protocol.name} ${protocol.version}.`,
    // A generator makes only the types that it can reach from the top.
    type: 'object',
    properties: Object.fromEntries(
      [...definitions.keys()].map((name) => [name, { $ref: `#/definitions/${name}` }]),
    ),
    definitions: mapValues(Object.fromEntries(definitions), closedIfEmpty),
  };
  return { openrpc, bundle };
}

/** As text, by file name. */
export function contractSchemaFiles(source: ContractSource): Map<string, string> {
  const { openrpc, bundle } = contractSchemas(source);
  return asTexts([
    ['openrpc.json', openrpc],
    ['bundle.json', bundle],
  ]);
}

/** Generators take an open object with no fields for a plain map, and give it no name. */
function closedIfEmpty(schema: JsonSchema): JsonSchema {
  return schema.properties && Object.keys(schema.properties).length === 0
    ? { additionalProperties: false, ...schema }
    : schema;
}
