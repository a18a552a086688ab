/** The reverse of `describeProtocol`, for a document that anybody may have written. */
import { type ErrorDefinition, type ErrorTable, quote } from './errors.ts';
import { type JsonSchema, mapSchema, mapValues } from './json-schema.ts';
import { isJsonObject, type JsonObject } from './json-value.ts';
import type { Effect, MethodDefinition } from './method.ts';
import { badDocument, DocumentReader } from './plain-schema.ts';
import type { RpcProtocol } from './protocol.ts';
import { NULL_IS_A_VALUE } from './published-schemas.ts';

/** A method as a document describes it. Its schemas are plain, as `DocumentReader` makes them. */
export interface DescribedMethod extends MethodDefinition {
  readonly params: JsonSchema;
  readonly result: JsonSchema;
  readonly yields?: JsonSchema;
  readonly description?: string;
  readonly exampleResult?: unknown;
  /** Its params go in a list, which this library neither sends nor takes. */
  readonly isPositional?: true;
}

export interface DescribedProtocol extends RpcProtocol<DescribedMethod> {
  readonly clientMethods: ReadonlyMap<string, DescribedMethod>;
  readonly errors: ErrorTable;
  /** This library wrote the document, so its errors have kinds. */
  readonly isOwn: boolean;
}

const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

export function readOpenRpc(document: JsonObject): DescribedProtocol {
  if (!text(document.openrpc)?.startsWith('1.') || !Array.isArray(document.methods))
    throw badDocument('This is no OpenRPC 1.x document: it needs "openrpc" and a list of "methods".');
  const reader = new DocumentReader(document);
  const isOwn = document.methods.some((method) => isJsonObject(method) && 'x-effect' in method);
  const errors = new Map<string, ErrorDefinition>();
  const kinds = new Map<unknown, string>();

  function kindOf(error: JsonObject, name?: string): string {
    const { code, message, data } = error;
    if (!Number.isInteger(code))
      throw badDocument(`The error ${quote(String(name ?? message))} has no whole number as its code.`);
    const { kind: own, retriable, detailsSchema } = Object(data) as JsonObject;
    const kind =
      (isOwn ? text(own) : undefined) ??
      kinds.get(code) ??
      name ??
      `error_${String(code).replace('-', 'minus_')}`;
    const details =
      detailsSchema === undefined ? undefined : reader.schema(detailsSchema, `The error ${quote(kind)}`);
    if (!errors.has(kind))
      errors.set(kind, {
        code: code as number,
        meaning: text(message),
        retriable: retriable === true,
        details,
      });
    kinds.set(code, kind);
    return kind;
  }

  function readMethod(method: JsonObject): [string, DescribedMethod] {
    if (typeof method.name !== 'string' || method.name === '') throw badDocument('A method has no name.');
    const where = quote(method.name);
    const params = reader.list(method.params, `${where} params`);
    const names = params.map(({ name }) => String(name));
    const required = names.filter((_, index) => params[index]?.required === true);
    const fields = params.map(({ name, description, summary, schema }) => {
      const said = text(description ?? summary);
      return [String(name), { ...reader.schema(schema, where), ...(said && { description: said }) }] as const;
    });
    const whole = { type: 'object', properties: Object.fromEntries(fields), required };
    const result = method.result === undefined ? undefined : reader.object(method.result, `${where} result`);
    const [example] = reader.list(method.examples, `${where} examples`);
    const values = reader.list(example?.params, `${where} example`);
    // Documents name an example's values freely, so those that name no param go by their position.
    const given = values.map(({ name, value }, index) => [
      isOwn || names.includes(String(name)) ? name : names[index],
      value,
    ]);
    const definition: DescribedMethod = {
      summary: text(method.summary) ?? '',
      description: text(method.description),
      // Nobody knows what another's method does.
      effect: (text(method['x-effect']) ?? 'execute') as Effect,
      params: isOwn ? withoutOptionalNulls({ ...whole, ...reader.schema(method['x-params'], where) }) : whole,
      result: result ? reader.schema(result.schema, where) : { type: 'null' },
      errors: reader.list(method.errors, `${where} errors`).map((error) => kindOf(error)),
      example: Object.fromEntries(given.filter(([name]) => name !== undefined)),
      exampleResult:
        example?.result === undefined ? undefined : reader.object(example.result, `${where} example`).value,
      remoteScope: text(method['x-remote-scope']),
      beforeInitialize: method['x-before-initialize'] as MethodDefinition['beforeInitialize'],
      ...(method['x-yields'] !== undefined && { yields: reader.schema(method['x-yields'], where) }),
      ...(result === undefined && { isNotification: true }),
      ...(method.paramStructure === 'by-position' && params.length > 0 && { isPositional: true }),
      ...((!isOwn || document['x-unknown-fields'] === 'allow') && { allowsUnknownFields: true }),
    };
    return [method.name, definition];
  }

  function readMethods(member: string): Map<string, DescribedMethod> {
    const methods = new Map<string, DescribedMethod>();
    for (const [name, definition] of reader.list(document[member], member).map(readMethod)) {
      if (methods.has(name)) throw badDocument(`Two methods are named ${quote(name)}.`);
      methods.set(name, definition);
    }
    return methods;
  }

  for (const [name, error] of Object.entries(Object(Object(document.components).errors) as JsonObject))
    kindOf(reader.object(error, `The error ${quote(name)}`), name);
  const [methods, clientMethods] = [readMethods('methods'), readMethods('x-client-methods')];
  const { title, version } = Object(document.info) as JsonObject;
  return {
    name: text(title) ?? 'untitled',
    version: text(version) ?? '',
    methods,
    clientMethods,
    errors: Object.fromEntries(errors),
    handshake: (document['x-handshake'] ?? (isOwn ? undefined : false)) as RpcProtocol['handshake'],
    cancel: document['x-cancel'] as RpcProtocol['cancel'],
    isOwn,
  };
}

/** Undoes what `publishedParams` adds, for every optional field whose union it has made. */
function withoutOptionalNulls(params: JsonSchema): JsonSchema {
  return mapSchema(params, (part) => {
    if (!part.properties) return part;
    const properties = mapValues(part.properties, (field, name) => {
      const [value, last, ...more] = field.anyOf ?? [];
      const isMade = value && last?.type === 'null' && more.length === 0 && !part.required?.includes(name);
      return isMade && field.$comment !== NULL_IS_A_VALUE
        ? { ...value, ...(field.description && { description: field.description }) }
        : field;
    });
    return { ...part, properties };
  });
}
