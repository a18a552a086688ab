import type { ConnectionMethods, Handshake } from './domains/connection.ts';
import { HolonError } from './errors.ts';
import type { Limits } from './limits.ts';
import { isInScope, type ParamsOf } from './method.ts';
import type { Protocol } from './protocol.ts';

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
