import { connect } from 'node:net';
import { HolonError, type HolonMethods } from '#protocol';
import { type Address, formatAddress, parseUrl } from '../address.ts';
import { KEEP_ALIVE_MS } from '../tcp.ts';
import { type Client, type ClientOptions, openClient, remoteGreeting } from './client.ts';
import { type Channel, lost } from './link.ts';

const CLOSE_WAIT_MS = 5000;

export interface ConnectOptions extends ClientOptions {
  /** `tcp://host:port` */
  readonly url: string;
  readonly token: string;
  /** How long `follow` keeps trying to reconnect after a drop. Default 30,000. */
  readonly reconnectMs?: number;
}

/** Connects to a listener as a remote, read-only client. After a drop, the next call connects again. */
export async function connectClient<Table = HolonMethods>(options: ConnectOptions): Promise<Client<Table>> {
  const { url, token, reconnectMs = 30_000, clientInfo, connectTimeoutMs } = options;
  const address = parseUrl(url);
  const dial = (): Channel => socketChannel(address);
  return openClient({ dial, greeting: remoteGreeting(token), reconnectMs, clientInfo, connectTimeoutMs });
}

function socketChannel(address: Address): Channel {
  const socket = connect({
    ...address,
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: KEEP_ALIVE_MS,
  });
  const peer = formatAddress(address);
  let why = lost(`The connection to ${peer} ended.`);
  let connected = false;
  let timer: NodeJS.Timeout | undefined;
  socket.once('connect', () => (connected = true));
  socket.on('error', (cause: NodeJS.ErrnoException) => {
    const what = connected ? `The connection to ${peer} failed` : `Cannot connect to ${peer}`;
    const fix = 'Check the address, and that the listener runs: it exits after --max-sessions connections.';
    why = new HolonError('connection_lost', `${what} (${cause.code ?? cause.message}).`, { fix, cause });
  });
  const closed = new Promise<HolonError>((resolve) => socket.once('close', () => resolve(why)));
  void closed.then(() => clearTimeout(timer));

  function release(patient: boolean): void {
    if (!patient) socket.destroy();
    else if (!socket.destroyed) timer ??= setTimeout(() => socket.destroy(), CLOSE_WAIT_MS);
  }
  return { input: socket, output: socket, closed, release };
}
