/** The typed client, over the browser's WebSocket. It knows nothing but the public protocol. */
import type { Caller, HolonMethods } from 'holon-runtime/protocol';

export type Link = 'connecting' | 'live' | 'signed-out';

export class CallError extends Error {
  readonly kind: string;
  readonly fix: string | undefined;

  constructor(kind: string, message: string, fix?: string) {
    super(message);
    this.kind = kind;
    this.fix = fix;
  }
}

interface Reply {
  readonly id: number;
  readonly result?: unknown;
  readonly error?: { message: string; data: { kind: string; fix?: string } };
}

const pending = new Map<number, (reply: Omit<Reply, 'id'>) => void>();
const LOST = {
  error: {
    message: 'The host is out of reach.',
    data: { kind: 'connection_lost', fix: 'This page reconnects by itself.' },
  },
};
let socket: WebSocket | undefined;
let lastId = 0;

function request(
  method: string,
  params: unknown,
  { signal }: { signal?: AbortSignal } = {},
): Promise<unknown> {
  const id = ++lastId;
  const send = (message: object): void => socket?.send(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const cancel = (): void => send({ method: '$/cancelRequest', params: { id } });
  return new Promise((resolve, reject) => {
    const settle = ({ result, error }: Omit<Reply, 'id'>): void => {
      pending.delete(id);
      signal?.removeEventListener('abort', cancel);
      if (error) reject(new CallError(error.data.kind, error.message, error.data.fix));
      else resolve(result);
    };
    // Never queued: a decision must not be sent long after it was made.
    if (socket === undefined) return settle(LOST);
    pending.set(id, settle);
    signal?.addEventListener('abort', cancel);
    send({ id, method, params });
  });
}

export const call = request as Caller<HolonMethods>['call'];

/** Connects, and again after every drop, for as long as the page is open. */
export function connect(onLink: (link: Link) => void, pauseMs = 100): void {
  const opening = new WebSocket(`ws://${location.host}/rpc`);
  opening.addEventListener('open', () => {
    socket = opening;
    pauseMs = 100;
    request('runtime/initialize', { clientKind: 'desktop' }).then(
      () => onLink('live'),
      () => opening.close(),
    );
  });
  opening.addEventListener('message', ({ data }: MessageEvent<string>) => {
    const reply = JSON.parse(data) as Reply;
    pending.get(reply.id)?.(reply);
  });
  opening.addEventListener('close', () => {
    if (socket) onLink('connecting');
    socket = undefined;
    for (const settle of pending.values()) settle(LOST);
    // A browser does not say why a WebSocket was refused.
    fetch('/icon.svg').then(
      ({ status }) => status === 401 && onLink('signed-out'),
      () => {},
    );
    setTimeout(() => connect(onLink, Math.min(2 * pauseMs, 2000)), pauseMs);
  });
}
