import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import { HolonError, type HolonMethods } from '#protocol';
import { type Endpoint, formatAddress, parseUrl } from '../address.ts';
import { type Client, type ClientOptions, openClient, remoteGreeting } from './client.ts';
import { lost, type Streams } from './link.ts';
import { KEEP_ALIVE_MS } from './tcp.ts';

const CLOSE_WAIT_MS = 5000;

export interface ConnectOptions extends ClientOptions {
  /** `tcp://host:port`, `tls://host:port`, or `unix://path` for a host's local socket. */
  readonly url: string;
  /** For all but the local socket. */
  readonly token?: string;
  /** For TLS: the PEM certificate to trust, in place of the system's. */
  readonly ca?: string;
  /** How long `follow` keeps trying to reconnect after a drop. Default 30,000. */
  readonly reconnectMs?: number;
}

/** Connects to a listener: read-only over the network, and with full access over a local socket. After a drop, the next call connects again. */
export async function connectClient<Table = HolonMethods>(options: ConnectOptions): Promise<Client<Table>> {
  const { url, token, reconnectMs = 30_000, clientInfo, connectTimeoutMs } = options;
  const endpoint = parseUrl(url);
  const greeting = endpoint.scheme === 'unix' ? {} : remoteGreeting(token ?? '');
  const dial = (): Streams => socketStreams(endpoint, url, options.ca);
  return openClient({ dial, greeting, reconnectMs, clientInfo, connectTimeoutMs });
}

/** In place of the resolver, which could answer with an address that is not loopback. */
const bothLoopbacks: LookupFunction = (_name, _options, answer) =>
  process.nextTick(answer, null, [
    { address: '127.0.0.1', family: 4 },
    { address: '::1', family: 6 },
  ]);

function socketTo(endpoint: Endpoint, url: string, ca: string | undefined): Socket {
  if (endpoint.scheme === 'unix') return connect(endpoint.path);
  // The certificate has to be for the name that was asked for, and `localhost` has become an address by now.
  const isLocalhost = /^\w+:\/\/localhost:/i.test(url);
  const host = isLocalhost ? 'localhost' : endpoint.host;
  const options = {
    host,
    port: endpoint.port,
    ...(isLocalhost && { lookup: bothLoopbacks, autoSelectFamily: true }),
  };
  const socket =
    endpoint.scheme === 'tcp'
      ? connect(options)
      : process
          .getBuiltinModule('node:tls')
          .connect({ ...options, ca, servername: isIP(host) ? undefined : host });
  return socket.setNoDelay().setKeepAlive(true, KEEP_ALIVE_MS);
}

function socketStreams(endpoint: Endpoint, url: string, ca: string | undefined): Streams {
  const socket = socketTo(endpoint, url, ca);
  const peer = endpoint.scheme === 'unix' ? endpoint.path : formatAddress(endpoint);
  let why = lost(`The connection to ${peer} ended.`);
  let connected = false;
  let timer: NodeJS.Timeout | undefined;
  socket.once(endpoint.scheme === 'tls' ? 'secureConnect' : 'connect', () => (connected = true));
  socket.on('error', (cause: NodeJS.ErrnoException) => {
    const what = connected ? `The connection to ${peer} failed` : `Cannot connect to ${peer}`;
    const fix = /CERT|SIGNATURE|SSL/.test(cause.code ?? '')
      ? 'Check that the listener has TLS, with a certificate for this name. To trust your own, give it as ca (--tls-ca).'
      : endpoint.scheme === 'unix'
        ? 'Check the path, and that holon serve runs.'
        : 'Check the address, and that the listener runs: tcp-readonly exits after --max-sessions connections.';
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
