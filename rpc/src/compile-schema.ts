import { Ajv, type Options } from 'ajv';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import type { Issue } from './errors.ts';
import { toIssues } from './issues.ts';
import type { JsonSchema } from './json-schema.ts';

export const ajvOptions: Options = {
  // Loading the draft-07 meta-schema costs more than a request does. A test checks the schemas against it.
  meta: false,
  validateSchema: false,
  strictTypes: false,
  strictTuples: false,
  // Another protocol may use one `$id` in several of its methods.
  addUsedSchema: false,
  formats: fullFormats,
};

export type Check = (value: unknown) => boolean;
export type Report = (value: unknown) => Issue[];

let checkCompiler: Ajv | undefined;

/** Says only whether a value fits, which is all that a valid call needs. */
export function compileCheck(schema: JsonSchema): Check {
  // A method's first call waits for this, and neither messages nor Ajv's tidying make a check faster.
  checkCompiler ??= new Ajv({ ...ajvOptions, messages: false, code: { optimize: false } });
  return checkCompiler.compile(schema);
}

/** Says where a value does not fit: at the `first` fault, whatever its size, or at `all` of them. */
export function compileReport(schema: JsonSchema, faults: 'first' | 'all'): Report {
  // Verbose errors carry their schema, from which an issue lists the known fields and choices.
  // Ajv keeps all that it has compiled, and users can bring any number of schemas, so each gets its own.
  const options = { ...ajvOptions, verbose: true, allErrors: faults === 'all', code: { optimize: false } };
  const validate = new Ajv(options).compile(schema);
  return (value) => (validate(value) ? [] : toIssues(validate.errors ?? []));
}
