import { openRpcDocument } from './openrpc.ts';
import type { Protocol } from './protocol.ts';
import { errorSchema, publishedParams } from './published-schemas.ts';

/** The OpenRPC document and self-contained draft-07 schemas, as text by file name. */
export function schemaFiles(protocol: Protocol): Map<string, string> {
  const draft = { $schema: 'http://json-schema.org/draft-07/schema#' };
  const files: [string, object][] = [
    ['openrpc.json', openRpcDocument(protocol)],
    ['error.json', { ...draft, ...errorSchema() }],
  ];
  for (const [name, row] of protocol.methods) {
    files.push([`${name}.params.json`, { ...draft, ...publishedParams(row) }]);
    files.push([`${name}.result.json`, { ...draft, ...row.result }]);
  }
  return new Map(files.map(([name, content]) => [name, `${JSON.stringify(content, null, 2)}\n`]));
}
