import { PassThrough } from 'node:stream';
import {
  type ClientOf,
  type ContractOptions,
  type Dispatcher,
  dropped,
  type HolonMethods,
  type LocalClientOptions,
  openClient,
} from '#protocol';
import { jsonl } from '../framing/jsonl.ts';
import { StreamChannel } from '../stream-channel.ts';
import { StreamWire } from '../stream-wire.ts';
import { readOnlyWith } from '../token.ts';
import { HolonConnection } from './holon-connection.ts';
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
    authenticate: readOnlyWith(options.token),
    ...resolveServeOptions(options),
  });
  void connection.done.then(() => replies.end());
  return { input: replies, output: requests };
}

/** A real client and a real connection with no process or socket between them, for tests. */
export function memoryClient<Table = HolonMethods, Of = undefined>(
  dispatcher: Dispatcher,
  options?: MemoryOptions & LocalClientOptions & ContractOptions<Of>,
): Promise<ClientOf<Of, Table>>;
export async function memoryClient(
  dispatcher: Dispatcher,
  options: MemoryOptions & LocalClientOptions & ContractOptions = {},
): Promise<unknown> {
  const pair = serveMemory(dispatcher, options);
  const closed = new Promise((ended) => pair.input.once('close', ended)).then(() =>
    dropped('The connection ended.', options.contract),
  );
  const streams = {
    ...pair,
    opened: Promise.resolve(),
    closed,
    release(patient: boolean): void {
      if (!patient) pair.input.destroy();
    },
  };
  return openClient({ ...options, dial: (onMessage) => new StreamWire(streams, jsonl, onMessage) });
}
