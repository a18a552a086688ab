import { invalidParam, type WebSocketLike, webSocketWire } from '#rpc';
import type { HolonMethods } from '../holon-protocol.ts';
import {
  type ClientOf,
  type ContractOptions,
  dropped,
  type LocalClientOptions,
  openClient,
} from './open-client.ts';

export interface WebSocketOptions extends LocalClientOptions {
  /** `ws://` or `wss://`. */
  readonly url: string;
  /** Sent in the first message, since a browser cannot set a header. */
  readonly token?: string;
  /** In place of the global one, which Node has from version 22. */
  readonly WebSocket?: new (
    url: string,
  ) => WebSocketLike;
}

/** The client for a browser. Without a contract, it is one of Holon's own protocol. */
export function connectWebSocket<Table = HolonMethods, Of = undefined>(
  options: WebSocketOptions & ContractOptions<Of>,
): Promise<ClientOf<Of, Table>>;
export async function connectWebSocket(options: WebSocketOptions & ContractOptions): Promise<unknown> {
  const {
    url,
    contract,
    WebSocket: Socket = Reflect.get(globalThis, 'WebSocket') as WebSocketOptions['WebSocket'],
  } = options;
  if (!/^wss?:\/\//i.test(url))
    throw invalidParam('/url', 'must start with ws:// or wss://', 'Write it like ws://127.0.0.1:7070.');
  if (Socket === undefined)
    throw invalidParam(
      '/WebSocket',
      'is required where there is no global one',
      'In Node, use connectClient of holon-runtime/transport.',
    );
  return openClient({
    ...options,
    dial: (onMessage) =>
      webSocketWire(new Socket(url), url, onMessage, (message) => dropped(message, contract)),
  });
}
