import type { Server as HttpServer } from 'node:http';
import type { SecureContext } from 'node:tls';
import { invalidParam } from '#protocol';
import { type Endpoint, isLoopback, parseUrl } from '../address.ts';
import type { Authenticate } from '../authentication.ts';
import type { ServeOptions } from './serve-options.ts';

/** As PEM text. */
export interface TlsIdentity {
  readonly cert: string | Buffer;
  readonly key: string | Buffer;
}

export interface ListenOptions<Identity = unknown> extends ServeOptions {
  /** Each starts with `tcp://`, `tls://`, `ws://`, `wss://` or `unix://`. Port 0 picks a free one. */
  readonly urls?: readonly string[];
  /** A server of your own, on which to take the WebSockets that ask for `path`. */
  readonly http?: { readonly server: HttpServer; readonly path: string };
  /** With this one token, every remote client is read-only. */
  readonly token?: string;
  /** In place of `token`: says who has a token, and what they may do. */
  readonly authenticate?: Authenticate<Identity>;
  /** The pages that may open a WebSocket, such as `https://app.example.com`. */
  readonly origins?: readonly string[];
  /** For `tls://` and `wss://`. */
  readonly tls?: TlsIdentity;
  readonly allowNonLoopback?: boolean;
  /** Of TCP, TLS and Unix sockets. `headers` is `Content-Length` framing. Default `jsonl`. */
  readonly framing?: 'jsonl' | 'headers';
}

/** Refuses whatever is wrong or unsafe before anything listens. */
export function endpointsOf(options: ListenOptions): Endpoint[] {
  const { urls = [], http, token, authenticate, tls, allowNonLoopback, origins = [] } = options;
  if (options.urls === undefined && !http)
    throw invalidParam(
      '/urls',
      'or http is required',
      'Give urls: [] for a server that only takes what you pass to upgrade.',
    );
  if (!Array.isArray(urls) || !Array.isArray(origins))
    throw invalidParam(Array.isArray(urls) ? '/origins' : '/urls', 'must be a list');
  if (token !== undefined && authenticate)
    throw invalidParam('/token', 'cannot be given with authenticate', 'Give one of them.');
  const endpoints = urls.map((url: string, index) => parseUrl(url, `/urls/${index}`));
  const remote = endpoints.filter((endpoint) => endpoint.scheme !== 'unix');
  if ((remote.length > 0 || http) && token === undefined && !authenticate)
    throw invalidParam(
      '/token',
      'or authenticate is required for anything but a Unix socket',
      'Any program on this machine can reach a port.',
    );
  if (!allowNonLoopback && remote.some(({ host }) => !isLoopback(host)))
    throw invalidParam(
      '/urls',
      'has an address that is not loopback',
      'Set allowNonLoopback, and use tls:// or wss:// there.',
    );
  if (!tls && remote.some(isSecure))
    throw invalidParam('/tls', 'is required for tls:// and wss://', 'Give { cert, key } as PEM text.');
  const wrong = origins.findIndex(
    (origin: string) =>
      !URL.canParse(origin) ||
      !/^[^/]+:\/\/[^/]+$/.test(origin) ||
      ![origin, 'null'].includes(new URL(origin).origin),
  );
  if (wrong !== -1)
    throw invalidParam(
      `/origins/${wrong}`,
      'is not an origin',
      'Write it like https://app.example.com, in lower case, with no path and no default port.',
    );
  return endpoints;
}

export function isSecure({ scheme }: Endpoint): boolean {
  return scheme === 'tls' || scheme === 'wss';
}

export function secureContextOf({ cert, key }: TlsIdentity): SecureContext {
  try {
    return process.getBuiltinModule('node:tls').createSecureContext({ cert, key, minVersion: 'TLSv1.2' });
  } catch (error) {
    throw invalidParam(
      '/tls',
      `cannot be used (${(error as Error).message})`,
      'Give a certificate and its key as PEM text, with no passphrase.',
    );
  }
}
