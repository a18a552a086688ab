/**
 * In the bundle, this stands in for `rpc/src/compile-schema.ts`. The build has compiled every
 * method's params, so a valid call never loads Ajv. Other schemas, and the wording of a refusal, go to
 * the real module, which is in a file of its own.
 */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { compileFunction } from 'node:vm';
import type { Check, JsonSchema, Report } from '#protocol';

interface Compiler {
  compileCheck(schema: JsonSchema): Check;
  compileReport(schema: JsonSchema, faults: 'first' | 'all'): Report;
}

function real(): Compiler {
  return createRequire(__filename)('./compile-schema.cjs');
}

/** A cheap hash is enough: the file holds its schema's text, which is compared before it is used. */
export function validatorFile(schemaText: string): string {
  let hash = 0;
  for (let at = 0; at < schemaText.length; at++)
    hash = (Math.imul(hash, 31) + schemaText.charCodeAt(at)) >>> 0;
  return `validators/${hash.toString(16)}.cjs`;
}

export function compileCheck(schema: JsonSchema): Check {
  const text = JSON.stringify(schema);
  const loaded: { exports: Partial<Check & { schemaText: string }> } = { exports: {} };
  try {
    // Not `require`, whose search takes longer than the file does to run.
    compileFunction(readFileSync(join(__dirname, validatorFile(text)), 'utf8'), ['module', 'exports'])(
      loaded,
      loaded.exports,
    );
  } catch {
    // There is none for this schema.
  }
  return loaded.exports.schemaText === text ? (loaded.exports as Check) : real().compileCheck(schema);
}

export function compileReport(schema: JsonSchema, faults: 'first' | 'all'): Report {
  return real().compileReport(schema, faults);
}
