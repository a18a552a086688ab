import { connectionMethods } from './domains/connection.ts';
import { HolonError, quote } from './errors.ts';
import { MethodMap, type RowSource } from './lazy-rows.ts';
import type { Method } from './method.ts';

/** A named method table: all that validation, the gates, the schemas and the CLI derive from. */
export interface Protocol {
  readonly name: string;
  readonly version: string;
  readonly methods: ReadonlyMap<string, Method>;
}

export interface ProtocolDefinition<Methods> {
  readonly name: string;
  readonly version: string;
  readonly methods: Methods;
}

type Table = Readonly<Record<string, RowSource>>;

/** Adds the handshake, `transport/*` and `rpc.discover` to a table. */
export function defineProtocol({ name, version, methods }: ProtocolDefinition<Table>): Protocol {
  return extendProtocol(
    { name, version, methods: new MethodMap(Object.entries(connectionMethods)) },
    methods,
  );
}

/** The table may take over a name that is `replaceable`, and no other that the protocol has. */
export function extendProtocol(
  protocol: Protocol,
  table: Table,
  replaceable: readonly string[] = [],
): Protocol {
  const { methods } = protocol;
  const added = Object.entries(table);
  if (added.length === 0) return protocol;
  for (const [name, row] of added) {
    if (
      (methods.has(name) && !replaceable.includes(name)) ||
      name.startsWith('rpc.') ||
      name.startsWith('$/')
    ) {
      throw new TypeError(`The method name "${name}" is taken. Choose another.`);
    }
    if (typeof row !== 'function' && row.effect === 'connection') {
      throw new TypeError(`"${name}" must have the effect read, write or execute.`);
    }
  }
  const own = Array.from(methods.keys(), (name) => [name, () => methods.get(name) as Method] as const);
  return { ...protocol, methods: new MethodMap([...own, ...added]) };
}

export function methodNotFound(name: string): HolonError {
  return new HolonError('method_not_found', `There is no method ${quote(name)}.`);
}
