import { Ajv, type Options, type ValidateFunction } from 'ajv';
import type { JsonSchema } from './json-schema.ts';

export const ajvOptions: Options = {
  // Loading the draft-07 meta-schema costs more than a request does. A test holds Holon's schemas to it.
  meta: false,
  validateSchema: false,
  // Errors then carry their schema, from which a refusal lists the known fields and choices.
  verbose: true,
  strictTypes: false,
  strictTuples: false,
  // Another protocol may use one `$id` in several of its rows.
  addUsedSchema: false,
};

let quick: Ajv | undefined;
let thorough: Ajv | undefined;

/** Stops at the first fault, so its cost is bounded whatever the input. */
export function compileCheck(schema: JsonSchema): ValidateFunction {
  quick ??= new Ajv(ajvOptions);
  return quick.compile(schema);
}

/** Finds every fault. */
export function compileReport(schema: JsonSchema): ValidateFunction {
  thorough ??= new Ajv({ ...ajvOptions, allErrors: true });
  return thorough.compile(schema);
}
