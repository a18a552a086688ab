import { BlockList, isIP } from 'node:net';
import { invalidParam } from '#rpc';

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** Reads `host:port`, with an IPv6 host in brackets. `path` names the option for an error. */
export function parseAddress(text: string, path: string): Address {
  const [, v6, name, port] = /^(?:\[([^\]]+)\]|([\w.-]+)):(\d{1,5})$/.exec(text) ?? [];
  const host = v6 ?? name;
  if (host === undefined || Number(port) > 65_535 || (v6 !== undefined && isIP(v6) !== 6)) {
    throw invalidParam(
      path,
      'must have a host, and a port up to 65535',
      'Write it like 127.0.0.1:7070 or [::1]:7070.',
    );
  }
  // Not looked up, because a resolver could answer with an address that is not loopback.
  return { host: host.toLowerCase() === 'localhost' ? '127.0.0.1' : host, port: Number(port) };
}

export type Endpoint =
  ({ readonly scheme: 'tcp' | 'tls' } & Address) | { readonly scheme: 'unix'; readonly path: string };

export function parseUrl(url: string): Endpoint {
  const [, path] = /^unix:\/\/(.+)$/is.exec(url) ?? [];
  if (path !== undefined) return { scheme: 'unix', path };
  const [, scheme = '', address] = /^(tcp|tls):\/\/([^/]*)\/?$/i.exec(url) ?? [];
  if (address !== undefined)
    return { scheme: scheme.toLowerCase() as 'tcp' | 'tls', ...parseAddress(address, '/url') };
  throw invalidParam(
    '/url',
    'must start with tcp://, tls:// or unix://',
    'Write it like tcp://127.0.0.1:7070.',
  );
}

export function formatAddress({ host, port }: Address): string {
  return `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
}

/** A name other than `localhost` never counts, whatever it resolves to today. */
export function isLoopback(host: string): boolean {
  const loopback = new BlockList();
  loopback.addSubnet('127.0.0.0', 8);
  loopback.addAddress('::1', 'ipv6');
  return isIP(host) !== 0 && loopback.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4');
}
