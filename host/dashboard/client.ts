/** The page's one connection to the host, which is made again after every drop. */
import type { Caller, HolonMethods } from 'holon-runtime/protocol';
import { type Client, connectWebSocket, HolonError } from 'holon-runtime/rpc';

export type Link = 'connecting' | 'live' | 'signed-out';
export type CallError = HolonError;

let client: Client | undefined;

function rethrow(error: CallError): never {
  if (error.kind !== 'connection_lost') throw error;
  throw new HolonError(error.kind, 'The host is out of reach.', { fix: 'This page reconnects by itself.' });
}

/** Never queued: a decision must not be sent long after it was made. */
export const call: Caller<HolonMethods>['call'] = (name, ...rest) =>
  (
    (client?.call as typeof call | undefined)?.(name, ...rest) ??
    Promise.reject(new HolonError('connection_lost', ''))
  ).catch(rethrow);

export async function connect(onLink: (link: Link) => void): Promise<never> {
  for (let pauseMs = 100; ; pauseMs = Math.min(2 * pauseMs, 2000)) {
    client = await connectWebSocket({ url: `ws://${location.host}/rpc`, clientKind: 'desktop' }).catch(
      () => undefined,
    );
    if (client) {
      onLink('live');
      await client.closed;
      [client, pauseMs] = [undefined, 100];
      onLink('connecting');
    }
    // A browser does not say why a WebSocket was refused.
    fetch('/icon.svg').then(
      ({ status }) => status === 401 && onLink('signed-out'),
      () => {},
    );
    await new Promise((later) => setTimeout(later, pauseMs));
  }
}
