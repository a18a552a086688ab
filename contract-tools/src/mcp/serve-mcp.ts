import {
  type DescribedMethod,
  HolonError,
  invalidParam,
  isJsonObject,
  type JsonObject,
  type JsonSchema,
  mapSchema,
  type MethodDefinition,
  paramsSchema,
  quote,
  stringifyJson,
  validateParams,
} from '#protocol';
import { UniqueNames } from '../names.ts';
import { type ContractSource, ownMethods, readSource } from '../source.ts';
import { openUpstream, type Upstream, type UpstreamOptions } from '../upstream.ts';
import { serveTools, type Tool } from './serve-tools.ts';

export interface McpOptions extends UpstreamOptions {
  /** The methods to offer beside the reads. */
  readonly allow?: readonly string[];
}

/** Many clients take no longer name, and a number may have to be added. */
const MAX_NAME_LENGTH = 60;
/** A stream's items go into one result, which a model has to read. */
const MAX_ITEMS_LENGTH = 100_000;

const ANY_TYPE = ['object', 'array', 'string', 'number', 'boolean', 'null'];

/** Some clients send the value of a param that has no type as text. */
function withType(schema: JsonSchema): JsonSchema {
  return (schema.type ?? schema.anyOf) ? schema : ({ ...schema, type: ANY_TYPE } as object);
}

/** What a method is as a tool, but for how it runs. */
export function describeTool(
  method: string,
  definition: MethodDefinition,
): Omit<Tool, 'run'> & { readonly inputSchema: JsonSchema } {
  return {
    name: method.replace(/\W/g, '_').slice(0, MAX_NAME_LENGTH),
    description: definition.summary,
    inputSchema: mapSchema(paramsSchema(definition), withType),
    annotations: { readOnlyHint: definition.effect === 'read' },
  };
}

/** Offers a server's methods as MCP tools on this process's stdin and stdout. Rejects if the server goes first. */
export async function serveMcp(source: ContractSource, options: McpOptions): Promise<void> {
  const protocol = readSource(source);
  const { name, version, handshake } = protocol;
  const { allow = [] } = options;
  const methods = ownMethods(protocol).filter(([method]) => !handshake || method !== handshake.method);
  const names = methods.map(([method]) => method);
  const unknown = allow.find((method) => !names.includes(method));
  if (unknown !== undefined)
    throw invalidParam('/allow', `names no method ${quote(unknown)}`, `Use one of: ${names.join(', ')}.`);
  const offered = methods.filter(([method, { effect }]) => effect === 'read' || allow.includes(method));
  if (offered.length === 0)
    throw invalidParam(
      '/allow',
      'is needed, since no method is known to only read',
      `Name some of: ${names.join(', ')}.`,
    );

  const client = await openUpstream(protocol, options);
  const unique = new UniqueNames('_');
  const tools = offered.map(([method, definition]): Tool => {
    const tool = describeTool(method, definition);
    return {
      ...tool,
      name: unique.take(tool.name),
      run: (params, signal) => run(client, method, definition, params, signal),
    };
  });
  let [isClosing, lost] = [false, undefined as HolonError | undefined];
  const ended = client.closed.then((why) => (lost = isClosing ? undefined : why));
  await serveTools({ name, version, tools, ended, close: () => ((isClosing = true), client.close()) });
  if (lost) throw lost;
}

async function run(
  client: Upstream,
  method: string,
  definition: DescribedMethod,
  given: JsonObject,
  signal: AbortSignal,
): Promise<JsonObject> {
  const params = validateParams(method, definition, given);
  if (definition.isNotification) {
    client.notify(method, params);
    return { sent: true };
  }
  if (!definition.yields) {
    const result = await client.call(method, params, { signal });
    return isJsonObject(result) ? result : { result };
  }
  const stream = client.stream(method, params, { signal });
  const items: unknown[] = [];
  let length = 0;
  for await (const item of stream) {
    if ((length += stringifyJson(item).length + 1) > MAX_ITEMS_LENGTH) return { items, truncated: true };
    items.push(item);
  }
  return { items, result: await stream.result };
}
