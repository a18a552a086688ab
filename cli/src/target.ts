import { Runtime } from 'holon-runtime/runtime-core';
import { type CallOptions, type Handshake, HolonError, holonProtocol, type JsonObject } from '#protocol';
import type { Invocation } from './invocation.ts';
import { readText, usage } from './read-input.ts';
import { requireToken } from './token-source.ts';

/** The runtime or a client, with the method's name known only at run time. */
export interface Target {
  /** The database's absolute path. A listener has none to show. */
  readonly path?: string;
  readonly handshake?: Handshake;
  /** What a listener was greeted with, for greeting it again. */
  readonly greeting?: JsonObject;
  readonly call: (name: string, params?: JsonObject, options?: CallOptions) => Promise<unknown>;
  follow(name: string, params: JsonObject, options?: CallOptions): AsyncGenerator<JsonObject, void>;
  close(): Promise<void>;
}

export const clientInfo = { name: 'holon', version: holonProtocol.version };

export function openRuntime(invocation: Invocation, create: boolean): Promise<Runtime> {
  if (invocation.database === '') throw usage('--db is empty.', 'Give the path of a database file.');
  const { autonomy, policy } = invocation.options;
  return Runtime.open(invocation.database, { create, autonomy, policy });
}

/** Opens the database, or connects with `--connect`, for as long as `use` runs. */
export async function withTarget(
  invocation: Invocation,
  { create }: { create: boolean },
  use: (target: Target) => Promise<void>,
): Promise<void> {
  const target = (await open(invocation, create)) as Target;
  try {
    await use(target);
  } finally {
    await target.close();
  }
}

async function open(invocation: Invocation, create: boolean): Promise<unknown> {
  const { options } = invocation;
  if (options.connect === undefined) return openRuntime(invocation, create);
  const token = invocation.isRemote ? await requireToken(options) : undefined;
  const ca = options.tlsCa && (await readText(options.tlsCa, '--tls-ca'));
  const { connectClient } = await import('holon-runtime/transport');
  const client = await connectClient({ url: options.connect, token, ca, clientInfo }).catch(
    (error: unknown) => {
      throw error instanceof HolonError && error.issues
        ? usage(`--connect ${error.issues[0]?.message}.`, error.fix ?? '')
        : error;
    },
  );
  return {
    ...client,
    greeting: token === undefined ? {} : { clientKind: 'remote', remoteAuth: { kind: 'bearer', token } },
  };
}
