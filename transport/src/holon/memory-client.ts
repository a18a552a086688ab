import { PassThrough } from 'node:stream';
import type { Dispatcher, HolonMethods } from '#protocol';
import { jsonl } from '../framing/jsonl.ts';
import { StreamChannel } from '../stream-channel.ts';
import { BearerToken } from '../token.ts';
import { type Client, type LocalClientOptions, openClient, remoteGreeting } from './client.ts';
import { HolonConnection } from './holon-connection.ts';
import { lost } from './link.ts';
import { resolveServeOptions, type ServeOptions } from './serve-options.ts';

export interface MemoryOptions extends ServeOptions {
  /** Makes the connection a remote one, as over TCP. */
  readonly token?: string;
}

/** The client's ends of a connection that is served in this process. */
export interface MemoryPair {
  /** Replies come out of this. It ends when the connection has. */
  readonly input: PassThrough;
  /** Requests go into this. */
  readonly output: PassThrough;
}

/** Serves one connection over a pair of streams, with the same framing, gate and counters as any other. */
export function serveMemory(dispatcher: Dispatcher, options: MemoryOptions = {}): MemoryPair {
  const requests = new PassThrough();
  const replies = new PassThrough();
  const connection = new HolonConnection(dispatcher, new StreamChannel(requests, replies, jsonl), {
    kind: 'memory',
    token: options.token === undefined ? undefined : new BearerToken(options.token),
    ...resolveServeOptions(options),
  });
  void connection.done.then(() => replies.end());
  return { input: replies, output: requests };
}

/** A real client and a real connection with no process or socket between them, for tests. */
export async function memoryClient<Table = HolonMethods>(
  dispatcher: Dispatcher,
  options: MemoryOptions & LocalClientOptions = {},
): Promise<Client<Table>> {
  const { token, clientKind, clientInfo, connectTimeoutMs } = options;
  const pair = serveMemory(dispatcher, options);
  const closed = new Promise((ended) => pair.input.once('close', ended)).then(() =>
    lost('The connection ended.'),
  );
  const release = (patient: boolean): void => {
    if (!patient) pair.input.destroy();
  };
  const greeting = token === undefined ? { clientKind } : remoteGreeting(token);
  return openClient({ dial: () => ({ ...pair, closed, release }), greeting, clientInfo, connectTimeoutMs });
}
