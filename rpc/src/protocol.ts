import { type ErrorTable, quote, RpcError } from './errors.ts';
import { MethodMap, type MethodSource } from './method-map.ts';
import { changesState, type MethodDefinition } from './method.ts';

/** A named method table: all that validation, the gates, the schemas and the CLI derive from. */
export interface RpcProtocol<Definition extends MethodDefinition = MethodDefinition> {
  readonly name: string;
  readonly version: string;
  readonly methods: ReadonlyMap<string, Definition>;
  /** Every kind of error, the general ones included. */
  readonly errors?: ErrorTable;
  /** What the server may call. Set, even if empty, it makes the connection two-way. */
  readonly clientMethods?: ReadonlyMap<string, MethodDefinition>;
  /** The method whose success opens the gate, or `false` for none. Unset, the transport's default applies. */
  readonly handshake?: false | { readonly method: string };
  readonly cancel?: CancelNotification;
  /** The remote scopes of its own. */
  readonly scopes?: readonly string[];
  /** Whether what the server sends is checked too. */
  readonly validatesResults?: boolean;
}

export interface CancelNotification {
  readonly method: string;
  /** The field of its params that names the call. Default `id`. */
  readonly idField?: string;
}

export const defaultCancel: CancelNotification = { method: '$/cancelRequest' };

/** The table may take over a method that has `since`, because its author may have chosen the name first. */
export function extendProtocol<Definition extends MethodDefinition>(
  protocol: RpcProtocol<Definition>,
  table: Readonly<Record<string, MethodSource<Definition>>>,
): RpcProtocol<Definition> {
  const { methods } = protocol;
  const added = Object.entries(table);
  if (added.length === 0) return protocol;
  for (const [name, definition] of added) {
    if ((methods.has(name) && !methods.get(name)?.since) || name.startsWith('rpc.') || name.startsWith('$/'))
      throw new TypeError(`The method name "${name}" is taken. Choose another.`);
    if (typeof definition !== 'function' && definition.effect === 'connection')
      throw new TypeError(`"${name}" must have the effect read, write or execute.`);
    if (
      typeof definition !== 'function' &&
      changesState(definition) &&
      (definition.remoteScope || definition.beforeInitialize)
    )
      throw new TypeError(
        `"${name}" has the effect ${definition.effect}, so it cannot be remote or run before initialize.`,
      );
  }
  const own = Array.from(methods.keys(), (name) => [name, () => methods.get(name) as Definition] as const);
  return { ...protocol, methods: new MethodMap([...own, ...added]) };
}

export function methodNotFound(name: string, errors?: ErrorTable): RpcError<'method_not_found'> {
  return new RpcError('method_not_found', `There is no method ${quote(name)}.`, {}, errors);
}
