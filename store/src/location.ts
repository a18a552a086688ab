import { resolve } from 'node:path';

/** Whatever looks like one counts, so that a mistyped one is refused and does not become a file with a password in its name. */
export function isDatabaseUrl(location: string): boolean {
  return /[a-z\d]{2}:\/\/|^\s*postgres(ql)?(:|\/\/)|(^|\s)(host|dbname|password)=/i.test(location);
}

/** A # or a late @ is what a password that was not percent-encoded leaves. */
export function isWellFormed(url: string): boolean {
  return /^postgres(ql)?:\/\/[^#]*$/i.test(url) && !/^[^/]*\/\/[^/]*\/[^?]*@/.test(url);
}

/** An absolute path, `:memory:`, or a URL without its password. */
export function describeLocation(location: string): string {
  if (!isDatabaseUrl(location)) return location === ':memory:' ? location : resolve(location);
  if (!isWellFormed(location)) return '(not shown, since it may hold a password)';
  // Such as one with a user and no host, which is how a Unix socket is named.
  if (!URL.canParse(location))
    return location.replace(/[?&](ssl)?password=.*/is, '').replace(/^([^:]+:\/\/[^:/@]*):.*@/s, '$1@');
  const url = Object.assign(new URL(location), { password: '' });
  url.search = url.search
    .slice(1)
    .split('&')
    .filter((pair) => pair.includes('=') && !/^(ssl)?password=/i.test(pair))
    .join('&');
  return url.href;
}
