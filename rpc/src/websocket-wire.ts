import type { Wire } from './client-connection.ts';
import { connectionLost, RpcError } from './errors.ts';

/** The part of the standard WebSocket that a client uses. The `ws` package has it too. */
export interface WebSocketLike {
  readonly readyState: number;
  readonly bufferedAmount: number;
  send(data: string): void;
  close(): void;
  /** Only `ws` has it. */
  terminate?(): void;
  addEventListener(
    type: 'open' | 'close' | 'error' | 'message',
    listener: (event: SocketEvent) => void,
  ): void;
}

interface SocketEvent {
  readonly type: string;
  readonly data?: unknown;
  readonly message?: string;
}

const OPEN = 1;

/** `dropped` gives the error for calls that were unanswered when it closed. */
export function webSocketWire(
  socket: WebSocketLike,
  url: string,
  onMessage: (message: string) => void,
  dropped: (message: string) => RpcError,
): Wire {
  let [hasOpened, why] = [false, ''];
  socket.addEventListener('message', ({ data }) => typeof data === 'string' && onMessage(data));
  // A browser does not say why.
  socket.addEventListener('error', ({ message }) => (why = message ? ` (${message})` : ''));
  const failure = (): RpcError =>
    hasOpened
      ? dropped(`The connection to ${url} ended${why}.`)
      : connectionLost(`Cannot connect to ${url}${why}.`, {
          fix: 'Check the address, the token, the certificate, and that the server’s origins has this page’s.',
        });
  return {
    opened: new Promise((resolve) => socket.addEventListener('open', () => resolve((hasOpened = true)))),
    closed: new Promise((resolve) => socket.addEventListener('close', () => resolve(failure()))),
    endsBothWays: true,
    get hasEnded() {
      return socket.readyState > OPEN;
    },
    get unsentLength() {
      return socket.bufferedAmount;
    },
    send(message) {
      if (socket.readyState === OPEN) socket.send(message);
    },
    end: (patient) => (patient || !socket.terminate ? socket.close() : socket.terminate()),
  };
}
