import type { JsonObject } from './json-value.ts';
import { describeProtocol } from './openrpc.ts';
import type { RpcProtocol } from './protocol.ts';
import { errorSchema, publishedParams } from './published-schemas.ts';

const draft = { $schema: 'http://json-schema.org/draft-07/schema#' };

/** The OpenRPC document and self-contained draft-07 schemas, as text by file name. */
export function schemaFiles(protocol: RpcProtocol): Map<string, string> {
  const files: [string, object][] = [
    ['openrpc.json', describeProtocol(protocol)],
    ['error.json', { ...draft, ...errorSchema() }],
  ];
  for (const [name, definition] of protocol.methods) {
    files.push([`${name}.params.json`, { ...draft, ...publishedParams(definition) }]);
    files.push([`${name}.result.json`, { ...draft, ...definition.result }]);
  }
  return asTexts(files);
}

interface Described {
  readonly name: string;
  readonly params?: readonly {
    readonly name: string;
    readonly required?: boolean;
    readonly schema?: object;
  }[];
  readonly result?: { readonly schema?: object };
}

/** The same from another server's document. Each schema carries the components that it may refer to. */
export function schemaFilesOfDocument(document: JsonObject): Map<string, string> {
  const files: [string, object][] = [['openrpc.json', document]];
  const shared = {
    ...draft,
    components: { schemas: (document.components as JsonObject | undefined)?.schemas },
  };
  for (const { name, params = [], result } of (document.methods ?? []) as Described[]) {
    // The names are the server's, and must not lead out of the folder.
    const path = name
      .split('/')
      .map((part) => encodeURIComponent(part).replace(/^\.|^$/, '_'))
      .join('/');
    const properties = Object.fromEntries(params.map((param) => [param.name, param.schema]));
    const required = params.filter((param) => param.required).map((param) => param.name);
    files.push([`${path}.params.json`, { type: 'object', properties, required, ...shared }]);
    files.push([`${path}.result.json`, { allOf: [result?.schema ?? {}], ...shared }]);
  }
  return asTexts(files);
}

export function asTexts(files: readonly [string, object][]): Map<string, string> {
  return new Map(files.map(([name, content]) => [name, `${JSON.stringify(content, null, 2)}\n`]));
}
