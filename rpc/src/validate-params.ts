import { type Check, compileCheck, compileReport, type Report } from './compile-schema.ts';
import { RpcError } from './errors.ts';
import { type JsonSchema, nullMeansOmitted, paramsSchema } from './json-schema.ts';
import { isJsonObject, type JsonObject, settleJson } from './json-value.ts';
import type { MethodDefinition } from './method.ts';

interface Validator {
  readonly schema: JsonSchema;
  readonly check: Check;
  first?: Report;
  all?: Report;
}

/** Past this size only the first fault is reported: listing millions of them would exhaust memory. */
const MAX_REPORTED_LENGTH = 256 * 1024;

/** Compiled on first use, because a process that serves one call should pay for one validator. */
const validators = new WeakMap<MethodDefinition, Validator>();

/**
 * Returns the params as a handler may trust them, or throws `invalid_params`.
 * They are changed in place, so they must come from `parseJson` or `copyParams`.
 */
export function validateParams(name: string, definition: MethodDefinition, params: unknown): JsonObject {
  const validator = validators.get(definition) ?? compileParams(definition);
  if (!validator.check(params)) {
    dropOmitted(validator.schema, params);
    if (!validator.check(params)) throw refusal(name, definition, validator, params);
  }
  return settleJson(params) as JsonObject;
}

/** Done ahead for other people's methods, so that a bad schema fails at start-up and not in a call. */
export function compileParams(definition: MethodDefinition): Validator {
  const known = validators.get(definition);
  if (known) return known;
  const schema = paramsSchema(definition);
  const validator = { schema, check: compileCheck(schema) };
  validators.set(definition, validator);
  return validator;
}

function dropOmitted(schema: JsonSchema, value: unknown): void {
  if (schema.items && Array.isArray(value)) {
    for (const item of value) dropOmitted(schema.items, item);
  } else if (schema.properties && isJsonObject(value)) {
    for (const [field, fieldSchema] of Object.entries(schema.properties)) {
      if (value[field] === null && nullMeansOmitted(schema, field)) delete value[field];
      else dropOmitted(fieldSchema, value[field]);
    }
  }
}

function refusal(
  name: string,
  definition: MethodDefinition,
  validator: Validator,
  params: unknown,
): RpcError {
  const faults = (JSON.stringify(params)?.length ?? 0) <= MAX_REPORTED_LENGTH ? 'all' : 'first';
  const issues = (validator[faults] ??= compileReport(validator.schema, faults))(params);
  const [first] = issues;
  const more = issues.length > 1 ? ` (and ${issues.length - 1} more)` : '';
  return new RpcError(
    'invalid_params',
    `Invalid params for ${name}: ${first?.path || 'params'} ${first?.message}${more}.`,
    { issues, fix: exampleFix(definition) },
  );
}

export function exampleFix(definition: MethodDefinition): string {
  return `Correct the params. An example: ${JSON.stringify(definition.example)}`;
}

const reports = new WeakMap<object, { readonly check: Check; report?: Report }>();

/** For a result, an item or an error's details, which may have fields that the schema lacks. */
export function faultIn(schema: JsonSchema, value: unknown): string | undefined {
  let compiled = reports.get(schema);
  if (compiled === undefined) reports.set(schema, (compiled = { check: compileCheck(schema) }));
  if (compiled.check(value)) return undefined;
  const [issue] = (compiled.report ??= compileReport(schema, 'first'))(value);
  return `${issue?.path || 'it'} ${issue?.message ?? 'is not valid'}`;
}
