/** Rewrites anybody's JSON Schema into the plain form that the tools read: no references, and only keywords that Ajv knows. */
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { quote, RpcError } from './errors.ts';
import { type JsonSchema, mapValues } from './json-schema.ts';
import { isJsonObject, type JsonObject } from './json-value.ts';

/** References can make a small document stand for a huge one. */
const MAX_PARTS = 500_000;
const MAX_DEPTH = 200;

const COPIED = new Set(
  `title description $comment default type enum const required pattern minLength maxLength minimum maximum exclusiveMinimum
  exclusiveMaximum multipleOf minItems maxItems uniqueItems minProperties maxProperties`.split(/\s+/),
);
const HOLD_SCHEMAS = new Set(
  'items additionalItems additionalProperties propertyNames contains not if then else anyOf oneOf allOf'.split(
    ' ',
  ),
);

export function badDocument(message: string, fix = 'Correct the document.'): RpcError<'invalid_params'> {
  return new RpcError('invalid_params', message, { fix });
}

/** Reads the parts of one document, and follows references only inside it. */
export class DocumentReader {
  readonly #root: JsonObject;
  #parts = 0;

  constructor(root: JsonObject) {
    this.#root = root;
  }

  /** The object itself, or the one that it refers to. */
  object(given: unknown, where: string): JsonObject {
    for (let [value, hops] = [given, 0]; hops < MAX_DEPTH; hops++) {
      if (!isJsonObject(value)) throw badDocument(`${where} is not an object.`);
      if (typeof value.$ref !== 'string') return value;
      value = this.#find(value.$ref, [], where);
    }
    throw badDocument(`${where} refers to itself.`);
  }

  list(given: unknown, where: string): JsonObject[] {
    if (given !== undefined && !Array.isArray(given)) throw badDocument(`${where} is not a list.`);
    return (given ?? []).map((item, index) => this.object(item, `${where}[${index}]`));
  }

  /** Where a type contains itself, the inner one has only its title. */
  schema(given: unknown, where: string, outer: readonly JsonObject[] = []): JsonSchema {
    if (given === undefined || typeof given === 'boolean')
      return given === false ? ({ not: {} } as JsonSchema) : {};
    if (!isJsonObject(given)) throw badDocument(`${where} has a schema that is not an object.`);
    if (++this.#parts > MAX_PARTS || outer.length > MAX_DEPTH)
      throw badDocument(
        `With its references followed, the document has over ${MAX_PARTS} schemas or ${MAX_DEPTH} levels.`,
        'Split it.',
      );
    const path = [...outer, given];
    if (typeof given.$ref === 'string') {
      const target = this.#find(given.$ref, path, where);
      const { title = given.$ref.split(/[/#]/).at(-1) } = Object(target) as JsonSchema;
      const own = typeof given.description === 'string' && { description: given.description };
      return path.includes(target as JsonObject)
        ? { title }
        : { ...this.schema(target, where, path), ...own, title };
    }
    const read = (part: unknown): unknown =>
      typeof part === 'boolean'
        ? part
        : Array.isArray(part)
          ? part.map((one) => this.schema(one, where, path))
          : this.schema(part, where, path);
    const plain: JsonObject = {};
    for (const [keyword, value] of Object.entries(given)) {
      if (keyword === 'properties' || keyword === 'patternProperties')
        plain[keyword] = mapValues(Object(value) as JsonObject, (part) => this.schema(part, where, path));
      else if (HOLD_SCHEMAS.has(keyword))
        plain[keyword] = keyword.startsWith('additional') ? read(value) : read(value === true ? {} : value);
      else if (keyword === 'format' ? Object.hasOwn(fullFormats, String(value)) : COPIED.has(keyword))
        plain[keyword] = value;
    }
    checkKeywords(withDraft7Bounds(plain), where);
    return mergeObjects(splitTypes(plain, given.nullable === true));
  }

  /** TypeBox refers to a type by its `$id`, and keeps the types of a cycle in the `$defs` around it. */
  #find(reference: string, outer: readonly JsonObject[], where: string): unknown {
    const keys = reference
      .split('/')
      .slice(1)
      .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
    const member = (parent: unknown, key: string): unknown =>
      Object.hasOwn(Object(parent), key) ? (parent as JsonObject)[key] : undefined;
    const isPointer = reference.startsWith('#/');
    const found = isPointer
      ? [this.#root, ...outer].map((root) => keys.reduce(member, root))
      : outer
          .flatMap((scope) => [scope, ...Object.values(Object(scope.$defs))])
          .filter((one) => member(one, '$id') === reference);
    const target = found.find((one) => one !== undefined);
    if (target !== undefined) return target;
    throw reference.startsWith('#')
      ? badDocument(`${where} refers to ${quote(reference)}, which the document does not have.`)
      : badDocument(
          `${where} refers to ${quote(reference)}, which is outside the document. Nothing is fetched.`,
          'Copy that schema into components.schemas, and refer to it there.',
        );
  }
}

function checkKeywords(schema: JsonObject, where: string): void {
  const wrong =
    ['title', 'description', 'pattern'].find(
      (keyword) => keyword in schema && typeof schema[keyword] !== 'string',
    ) ??
    ['enum', 'required', 'anyOf', 'oneOf', 'allOf'].find(
      (keyword) => keyword in schema && !Array.isArray(schema[keyword]),
    );
  const notANumber = Object.keys(schema).find(
    (keyword) => /^(min|max|exclusive|multipleOf)/.test(keyword) && typeof schema[keyword] !== 'number',
  );
  if (wrong ?? notANumber)
    throw badDocument(`${where} has a schema whose "${wrong ?? notANumber}" is of the wrong type.`);
  try {
    new RegExp((schema.pattern as string | undefined) ?? '', 'u');
  } catch (error) {
    throw badDocument(`${where} has a pattern that cannot be used. ${(error as Error).message}.`);
  }
}

/** In place. Draft 4 makes a bound exclusive with a boolean beside it. */
function withDraft7Bounds(schema: JsonObject): JsonObject {
  for (const [exclusive, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (schema[exclusive] === true) schema[exclusive] = schema[bound];
    else if (schema[exclusive] === false) delete schema[exclusive];
  }
  return schema;
}

/** `type: ['string', 'null']` becomes a union. */
function splitTypes(schema: JsonObject, isNullable: boolean): JsonSchema {
  const { title, description, type, ...rest } = schema as JsonSchema;
  if (!Array.isArray(type) && !(isNullable && type)) return schema;
  const types = new Set([type, isNullable ? 'null' : []].flat());
  const anyOf = [...types].map((one) => (one === 'null' ? { type: one } : { type: one, ...rest }));
  return { ...(title && { title }), ...(description && { description }), anyOf };
}

/** An intersection of plain objects becomes one object. */
function mergeObjects(schema: JsonSchema): JsonSchema {
  const { allOf, ...own } = schema;
  const isPlain = (part: JsonSchema): boolean =>
    Object.keys(part).every((keyword) => /^(title|description|type|properties|required)$/.test(keyword));
  if (!allOf?.length || !isPlain(own)) return schema;
  if (allOf.length === 1 && !own.properties && !own.required) return { ...allOf[0], ...own };
  if (!allOf.every((part) => isPlain(part) && (part.properties ?? part.required))) return schema;
  const parts = [...allOf, own];
  const properties = Object.fromEntries(parts.flatMap((part) => Object.entries(part.properties ?? {})));
  const required = [...new Set(parts.flatMap((part) => part.required ?? []))];
  return { ...own, type: 'object', properties, required, additionalProperties: true };
}
