import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { createSecureContext, type SecureContext, TLSSocket } from 'node:tls';
import { type Dispatcher, HolonError, invalidParam, type RemoteScope } from '#protocol';
import {
  AUTH_TIMEOUT_MS,
  BearerToken,
  isLoopback,
  listen,
  parseAddress,
  socketOptions,
  stranger,
} from '#transport';
import type { Connections } from './connections.ts';

const MAX_READERS = 1024;
/** Those who have not authenticated have a pool of their own, and wait for a place in it unread. */
const MAX_STRANGERS = 256;
const MAX_WAITING = 2048;
/** While others wait, a stranger has this long, which is many times what a handshake takes. */
const CROWDED_TIMEOUT_MS = 2000;

export interface RemoteOptions {
  readonly bind: string;
  readonly token: string;
  readonly scope?: RemoteScope;
  readonly allowNonLoopback?: boolean;
  readonly tls?: { readonly cert: string; readonly key: string };
}

/** Many read-only connections at once, with a bearer token and perhaps TLS. */
export class RemoteListener {
  readonly #options: RemoteOptions;
  readonly #dispatcher: Dispatcher;
  readonly #connections: Connections;
  readonly #server: Server;
  readonly #readers = new Set<Socket>();
  /** Each with the time of its admission, the oldest first. */
  readonly #strangers = new Map<Socket, number>();
  readonly #waiting = new Set<Socket>();
  #token: BearerToken;
  #tls: SecureContext | undefined;
  #sweep: NodeJS.Timeout | undefined;

  constructor(options: RemoteOptions, dispatcher: Dispatcher, connections: Connections) {
    if (!isLoopback(parseAddress(options.bind, '/tcp').host) && !options.allowNonLoopback)
      throw invalidParam(
        '/tcp',
        'is not a loopback address',
        'Add --allow-non-loopback, and with it --tls-cert and --tls-key.',
      );
    this.#options = options;
    this.#dispatcher = dispatcher;
    this.#connections = connections;
    this.#token = new BearerToken(options.token);
    this.#tls = options.tls && secureContext(options.tls);
    this.#server = createServer(socketOptions, (socket) => this.#arrive(socket));
  }

  /** Returns the address as bound. */
  async listen(onError: (cause: unknown) => void): Promise<string> {
    const address = await listen(this.#server, parseAddress(this.#options.bind, '/tcp'));
    this.#server.on('error', onError);
    return address;
  }

  /** Returns how many connections went with the old token. */
  reload(token: string): number {
    const changed = !this.#token.accepts({ kind: 'bearer', token });
    const dropped = changed ? [...this.#readers, ...this.#strangers.keys()] : [];
    if (changed) this.#token = new BearerToken(token);
    for (const socket of dropped) socket.destroy();
    return dropped.length;
  }

  reloadCertificate(): void {
    this.#tls = this.#options.tls && secureContext(this.#options.tls);
  }

  close(): void {
    this.#server.close();
    clearTimeout(this.#sweep);
    const unwanted = [...this.#waiting, ...this.#strangers.keys()];
    this.#waiting.clear();
    this.#strangers.clear();
    for (const socket of unwanted) socket.destroy();
  }

  #arrive(socket: Socket): void {
    if (this.#waiting.size === MAX_WAITING) return void socket.destroy();
    this.#waiting.add(socket.on('error', () => {}).once('close', () => this.#waiting.delete(socket)));
    this.#admit();
  }

  #admit(): void {
    const patienceMs =
      this.#waiting.size > 0 && this.#strangers.size === MAX_STRANGERS ? CROWDED_TIMEOUT_MS : AUTH_TIMEOUT_MS;
    for (const [socket, since] of this.#strangers) {
      if (performance.now() - since < patienceMs) break;
      this.#strangers.delete(socket);
      socket.destroy();
    }
    for (const socket of this.#waiting) {
      if (this.#strangers.size === MAX_STRANGERS) break;
      this.#waiting.delete(socket);
      this.#serve(this.#tls ? new TLSSocket(socket, { isServer: true, secureContext: this.#tls }) : socket);
    }
    if (this.#strangers.size === 0 || this.#sweep) return;
    this.#sweep = setTimeout(() => {
      this.#sweep = undefined;
      this.#admit();
    }, CROWDED_TIMEOUT_MS / 8);
  }

  #serve(socket: Socket): void {
    this.#strangers.set(socket, performance.now());
    socket
      .on('error', () => socket.destroy())
      .once('close', () => {
        this.#readers.delete(socket);
        if (this.#strangers.delete(socket)) this.#admit();
      });
    const inner = this.#dispatcher;
    const counting: Dispatcher = {
      protocol: inner.protocol,
      connect: (limits) => {
        const session = inner.connect(limits);
        return {
          setPaused: (paused) => session.setPaused(paused),
          dispatch: (name, params, call) => {
            // The gate lets a handshake through only once its token has been accepted.
            if (name === 'runtime/initialize') this.#promote(socket);
            return session.dispatch(name, params, call);
          },
        };
      },
    };
    this.#connections.serve(counting, socket, {
      kind: 'tcp-readonly',
      token: this.#token,
      stranger,
      remoteScope: this.#options.scope,
    });
  }

  #promote(socket: Socket): void {
    if (!this.#strangers.has(socket)) return;
    if (this.#readers.size === MAX_READERS)
      throw new HolonError('busy', `The host already has ${MAX_READERS} remote readers.`);
    this.#strangers.delete(socket);
    this.#readers.add(socket);
    this.#admit();
  }
}

function secureContext(paths: { readonly cert: string; readonly key: string }): SecureContext {
  function loaded<Value>(
    option: string,
    path: string,
    what: string,
    parse: (pem: Buffer) => Value,
  ): [Buffer, Value] {
    try {
      const pem = readFileSync(path);
      return [pem, parse(pem)];
    } catch (error) {
      const { syscall, code } = error as NodeJS.ErrnoException;
      throw invalidParam(
        option,
        syscall ? `cannot be read (${code})` : `is not ${what}`,
        'Give a certificate and its key as PEM files, with no passphrase.',
      );
    }
  }
  const [cert, certificate] = loaded(
    '/tlsCert',
    paths.cert,
    'a PEM certificate',
    (pem) => new X509Certificate(pem),
  );
  const [key, privateKey] = loaded('/tlsKey', paths.key, 'a PEM private key', createPrivateKey);
  if (!certificate.checkPrivateKey(privateKey))
    throw invalidParam(
      '/tlsKey',
      'is not the key of that certificate',
      'Give the pair that was made together.',
    );
  if (Date.parse(certificate.validTo) < Date.now())
    throw invalidParam('/tlsCert', `expired on ${certificate.validTo}`, 'Renew it.');
  return createSecureContext({ cert, key, minVersion: 'TLSv1.2' });
}
