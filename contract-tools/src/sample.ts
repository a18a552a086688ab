import { generateSync } from 'json-schema-faker';
import { closed, type DescribedMethod, faultIn, type JsonObject, type JsonSchema, RpcError } from '#protocol';
import { isRecursion, mapParts } from './named-types.ts';

const TRIES = 20;

/** A value that fits the schema, and is the same every time. `preferred` is taken if it fits. */
export function sampleOf(schema: JsonSchema, preferred?: unknown): unknown {
  if (preferred !== undefined && faultIn(schema, preferred) === undefined) return preferred;
  let fault: string | undefined;
  for (let seed = 1; seed <= TRIES; seed++) {
    // Later tries leave out what is optional, which may be the part that cannot be made.
    const options = {
      seed,
      optionalsProbability: seed <= TRIES / 2 ? 1 : 0,
      maxDepth: 12,
      maxDefaultItems: 2,
      fillProperties: true,
    };
    const value = generateSync(forGenerator(schema) as never, options) ?? null;
    if ((fault = faultIn(schema, value)) === undefined) return value;
  }
  throw new RpcError('internal_error', `No value could be made up for this schema: ${fault}.`, {
    fix: 'Simplify the schema, or give an example of the value in an OpenRPC document.',
  });
}

/** A type that contains itself ends at once, and a tuple is written as the generator knows it. */
function forGenerator(whole: JsonSchema): JsonSchema {
  const { items, properties, required, anyOf, ...rest } = mapParts(whole, forGenerator);
  const isKept = ([name, field]: [string, JsonSchema]): boolean =>
    !isRecursion(field) || required?.includes(name) === true;
  return {
    ...rest,
    ...(Array.isArray(items)
      ? { prefixItems: items, maxItems: items.length }
      : items && (isRecursion(items) ? { maxItems: 0 } : { items })),
    ...(properties && { properties: Object.fromEntries(Object.entries(properties).filter(isKept)) }),
    ...(required && { required }),
    ...(anyOf && { anyOf: anyOf.filter((variant) => !isRecursion(variant)) }),
  };
}

/** The method's example if that is valid, and else made-up params. */
export function sampleParams(method: DescribedMethod): JsonObject {
  return sampleOf(closed(method.params), method.example) as JsonObject;
}
