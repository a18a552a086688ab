import { connectionMethods } from './domains/connection.ts';
import { HolonError, quote } from './errors.ts';
import type { Method, MethodTable } from './method.ts';

/** A named method table: all that validation, the gates, the schemas and the CLI derive from. */
export interface Protocol {
  readonly name: string;
  readonly version: string;
  readonly methods: ReadonlyMap<string, Method>;
}

export interface ProtocolDefinition<Table> {
  readonly name: string;
  readonly version: string;
  readonly methods: Table;
}

/** Adds the handshake, `transport/*` and `rpc.discover` to a table. */
export function defineProtocol<Table extends MethodTable<Table>>({
  name,
  version,
  methods,
}: ProtocolDefinition<Table>): Protocol {
  return extendProtocol({ name, version, methods: new Map(Object.entries(connectionMethods)) }, methods);
}

export function extendProtocol<Table extends MethodTable<Table>>(protocol: Protocol, table: Table): Protocol {
  const methods = new Map(protocol.methods);
  for (const [name, row] of Object.entries<Method>(table)) {
    if (methods.has(name) || name.startsWith('rpc.') || name.startsWith('$/')) {
      throw new TypeError(`The method name "${name}" is taken. Choose another.`);
    }
    if (row.effect === 'connection') {
      throw new TypeError(`"${name}" must have the effect read, write or execute.`);
    }
    methods.set(name, row);
  }
  return { ...protocol, methods };
}

export function methodNotFound(name: string): HolonError {
  return new HolonError('method_not_found', `There is no method ${quote(name)}.`);
}
