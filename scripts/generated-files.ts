import { holonProtocol, schemaFiles } from '#protocol';
import { methodReference } from './method-reference.ts';

/** By path from the project's root. */
export function generatedFiles(): Map<string, string> {
  const schemas = [...schemaFiles(holonProtocol)].map(
    ([name, text]) => [`protocol/schema/${name}`, text] as const,
  );
  return new Map([...schemas, ['docs/methods.md', methodReference(holonProtocol)]]);
}
