import { type ErrorDefinition, generalErrors } from './errors.ts';
import { type JsonSchema, mapSchema, mapValues } from './json-schema.ts';
import type { JsonObject } from './json-value.ts';
import type { MethodDefinition } from './method.ts';
import type { RpcProtocol } from './protocol.ts';
import { errorSchema, publishedParams } from './published-schemas.ts';

/** The OpenRPC 1.3 description of a protocol. */
export function describeProtocol(protocol: RpcProtocol): JsonObject {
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
    methods: [...protocol.methods].map(([name, definition]) => describeMethod(name, definition, share)),
    'x-client-methods':
      protocol.clientMethods &&
      [...protocol.clientMethods].map(([name, definition]) => describeMethod(name, definition, share)),
    'x-handshake': protocol.handshake,
    'x-cancel': protocol.cancel,
    'x-unknown-fields': [...protocol.methods.values()].some((one) => one.allowsUnknownFields)
      ? 'allow'
      : undefined,
    components: {
      schemas,
      errors: mapValues<ErrorDefinition, object>(
        protocol.errors ?? generalErrors,
        ({ code, meaning, retriable, details }, kind) => ({
          code,
          message: meaning ?? kind,
          data: { kind, retriable, detailsSchema: details },
        }),
      ),
    },
  };
  // Plain data that shares nothing with the table, and has no `undefined` for a validator to trip on.
  return JSON.parse(JSON.stringify(document));
}

function describeMethod(
  name: string,
  definition: MethodDefinition,
  share: (schema: JsonSchema) => JsonSchema,
): object {
  const {
    properties = {},
    required = [],
    type: _,
    title: _title,
    description: _description,
    ...rules
  } = publishedParams(definition);
  const isPlain =
    Object.keys(rules).length === 0 || JSON.stringify(rules) === '{"additionalProperties":false}';
  const params = Object.entries(properties).map(([field, { description, ...schema }]) => ({
    name: field,
    description,
    required: required.includes(field),
    schema: share(schema),
  }));
  const example = Object.entries(definition.example as JsonObject).map(([field, value]) => ({
    name: field,
    value,
  }));
  return {
    name,
    summary: definition.summary,
    paramStructure: 'by-name',
    // OpenRPC wants the required ones first.
    params: params.sort((a, b) => Number(b.required) - Number(a.required)),
    // In OpenRPC, a method with no result is a notification.
    result: definition.isNotification ? undefined : { name: 'result', schema: share(definition.result) },
    errors: definition.errors.map((kind) => ({ $ref: `#/components/errors/${kind}` })),
    examples: [{ name: 'example', params: example }],
    // OpenRPC has no place for what a schema says of the params as a whole.
    'x-params': isPlain ? undefined : rules,
    'x-yields': definition.yields && share(definition.yields),
    'x-effect': definition.effect,
    'x-before-initialize': definition.beforeInitialize,
    'x-remote-scope': definition.remoteScope,
  };
}
