import type { Command } from 'commander';
import { exampleFix, HolonError, type JsonObject, type MethodDefinition } from '#protocol';
import { type Flag, kebab } from './flags.ts';
import { readParams, readParamsFile, usage } from './read-input.ts';
import { inTermsOfFlags } from './reword.ts';

export interface ParamsOptions {
  readonly params?: string;
  readonly file?: string;
}

export async function wholeParams({ params, file }: ParamsOptions): Promise<JsonObject> {
  if (params !== undefined && file !== undefined) {
    throw usage('The params are given both as JSON and with --file.', 'Give only one of them.');
  }
  if (file !== undefined) return readParamsFile(file);
  return params === undefined ? {} : readParams(params, 'The params argument');
}

/** The other ways to give a method's params, and the end of its help. `example` is a whole command line. */
export function declareWholeParams(command: Command, flags: readonly Flag[], example: string): void {
  command
    .option('--params <json>', 'All the params as one JSON object. Flags override it.')
    .option('--file <path>', 'The same from a JSON or YAML file, or from stdin with -.');
  const long = flags.find(({ fileName, schema }) => fileName && !schema.enum && !schema.pattern);
  const files = long
    ? `\nEach text or JSON flag can read a file instead, like --${long.fileName} PATH.\n`
    : '';
  command.addHelpText('after', `${files}\nExample:\n  ${example}`);
}

/** Words a refusal of params as the flags that the user has typed. */
export function refusalOfFlags(
  error: unknown,
  command: Command,
  definition: MethodDefinition,
  flags: readonly Flag[],
  example: string,
): unknown {
  const { params, file } = command.opts<ParamsOptions>();
  if (params !== undefined || file !== undefined) return error;
  const isGeneric = error instanceof HolonError && error.fix === exampleFix(definition);
  const flagOf = (field: string): string => flags.find((flag) => flag.field === field)?.name ?? kebab(field);
  return inTermsOfFlags(error, isGeneric ? `For example: ${example}` : undefined, flagOf);
}
