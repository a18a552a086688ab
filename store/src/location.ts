import { resolve } from 'node:path';

/** Whatever looks like one counts, so that a mistyped one is refused and does not become a file with a password in its name. */
export function isDatabaseUrl(location: string): boolean {
  return /[a-z\d]{2}:\/\/|^\s*postgres(ql)?(:|\/\/)|(^|\s)(host|dbname|password)=/i.test(location);
}

/** A #, a late @ or a port that is no number is what a password that was not percent-encoded leaves. */
export function isWellFormed(url: string): boolean {
  if (!/^postgres(ql)?:\/\/[^#]*$/i.test(url) || /^[^/]*\/\/[^/]*\/[^?]*@/.test(url)) return false;
  return splitAtHosts(url)[1]
    .split(',')
    .every((host) => URL.canParse(`postgres://${host}`));
}

/** For a URL that is well formed. */
export function splitAtHosts(url: string): [before: string, hosts: string, after: string] {
  return (/^([^/]*\/\/(?:[^/?]*@)?)([^/?]*)(.*)$/s.exec(url) as string[]).slice(1) as [
    string,
    string,
    string,
  ];
}

/** An absolute path, `:memory:`, or a URL without its password. */
export function describeLocation(location: string): string {
  if (!isDatabaseUrl(location)) return location === ':memory:' ? location : resolve(location);
  if (!isWellFormed(location)) return '(not shown, since it may hold a password)';
  // `URL` takes neither a list of hosts nor a user with no host, which is how a Unix socket is named.
  const [before, hosts, after] = splitAtHosts(location);
  const url = Object.assign(new URL(`${before}host${after}`), { password: '' });
  url.search = url.search
    .slice(1)
    .split('&')
    .filter((pair) => pair.includes('=') && !/^(ssl)?password=/i.test(pair))
    .join('&');
  return `${url.protocol}//${url.username && `${url.username}@`}${hosts}${url.pathname}${url.search}`;
}
