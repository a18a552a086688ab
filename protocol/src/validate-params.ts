import { type Check, compileCheck, compileReport, type Report } from './compile-schema.ts';
import { HolonError } from './errors.ts';
import { closed, type JsonSchema, nullMeansOmitted } from './json-schema.ts';
import { isJsonObject, type JsonObject, settleJson } from './json-value.ts';
import type { Method } from './method.ts';

interface Validator {
  readonly schema: JsonSchema;
  readonly check: Check;
  first?: Report;
  all?: Report;
}

/** Past this size only the first fault is reported: listing millions of them would exhaust memory. */
const MAX_REPORTED_LENGTH = 256 * 1024;

/** Compiled on first use, because a process that serves one call should pay for one validator. */
const validators = new WeakMap<Method, Validator>();

/**
 * Returns the params as a handler may trust them, or throws `invalid_params`.
 * They are changed in place, so they must come from `parseJson` or `copyParams`.
 */
export function validateParams(name: string, row: Method, params: unknown): JsonObject {
  const validator = validators.get(row) ?? compileParams(row);
  if (!validator.check(params)) {
    dropOmitted(validator.schema, params);
    if (!validator.check(params)) throw refusal(name, row, validator, params);
  }
  return settleJson(params) as JsonObject;
}

/** Done ahead for other people's methods, so that a bad schema fails at start-up and not in a call. */
export function compileParams(row: Method): Validator {
  const schema = closed(row.params);
  const validator = { schema, check: compileCheck(schema) };
  validators.set(row, validator);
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

function refusal(name: string, row: Method, validator: Validator, params: unknown): HolonError {
  const faults = (JSON.stringify(params)?.length ?? 0) <= MAX_REPORTED_LENGTH ? 'all' : 'first';
  const issues = (validator[faults] ??= compileReport(validator.schema, faults))(params);
  const [first] = issues;
  const more = issues.length > 1 ? ` (and ${issues.length - 1} more)` : '';
  return new HolonError(
    'invalid_params',
    `Invalid params for ${name}: ${first?.path || 'params'} ${first?.message}${more}.`,
    { issues, fix: exampleFix(row) },
  );
}

export function exampleFix(row: Method): string {
  return `Correct the params. An example: ${JSON.stringify(row.example)}`;
}
