import type { ParamsOf } from '#rpc';
import type { ConnectionMethods, Handshake } from './domains/connection.ts';
import { HolonError } from './errors.ts';
import type { Limits } from './limits.ts';
import { isInScope } from './method.ts';
import { openRpcDocument, type Protocol } from './protocol.ts';

export const protocolVersion = 1;

export type InitializeParams = ParamsOf<ConnectionMethods['runtime/initialize']>;

/** The answer to `runtime/initialize`. The gate has checked a remote client's token by now. */
export function handshake(protocol: Protocol, limits: Limits, params: InitializeParams): Handshake {
  if ((params.protocolVersion ?? protocolVersion) < protocolVersion) {
    throw new HolonError(
      'unsupported_version',
      `Protocol version ${params.protocolVersion} is not supported.`,
      {
        fix: `Ask for protocolVersion ${protocolVersion}.`,
        details: { supported: [protocolVersion] },
      },
    );
  }
  const remote = params.clientKind === 'remote';
  return {
    protocolVersion,
    serverInfo: { name: protocol.name, version: protocol.version },
    access: remote ? 'read-only' : 'full',
    methods: [...protocol.methods.keys()].filter((name) => !remote || isInScope(protocol.methods.get(name))),
    limits: { ...limits },
  };
}

/** Adds what only a transport knows: the methods that this connection may call, and so what there is to describe. */
export function completeHandshake(
  answer: Handshake,
  { describe }: InitializeParams,
  protocol: Protocol,
  methods: string[],
): Handshake {
  if (!describe) return { ...answer, methods };
  const open = new Map([...protocol.methods].filter(([name]) => methods.includes(name)));
  return { ...answer, methods, openrpc: openRpcDocument({ ...protocol, methods: open }) };
}
