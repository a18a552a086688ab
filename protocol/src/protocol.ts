/** What Holon adds to any method table: its handshake, `transport/*`, `rpc.discover` and its error kinds. */
import {
  describeProtocol,
  extendProtocol,
  type JsonObject,
  MethodMap,
  type MethodSource,
  type RpcProtocol,
} from '#rpc';
import { connectionMethods } from './domains/connection.ts';
import { errorKinds } from './errors.ts';
import type { Method } from './method.ts';

export type Protocol = RpcProtocol<Method>;

export interface ProtocolDefinition<Methods> {
  readonly name: string;
  readonly version: string;
  readonly methods: Methods;
}

export function defineProtocol({
  name,
  version,
  methods,
}: ProtocolDefinition<Readonly<Record<string, MethodSource<Method>>>>): Protocol {
  const builtIn = new MethodMap<Method>(Object.entries(connectionMethods));
  return extendProtocol({ name, version, methods: builtIn, errors: errorKinds }, methods);
}

/** The OpenRPC 1.3 description of a protocol, as `rpc.discover` returns it. */
export function openRpcDocument(protocol: Protocol): JsonObject {
  return describeProtocol({ errors: errorKinds, ...protocol });
}
