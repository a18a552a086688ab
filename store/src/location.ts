import { resolve } from 'node:path';

/** Any URL counts, so that a mistyped one is refused and does not become a file with a password in its name. */
export function isDatabaseUrl(location: string): boolean {
  return /^([a-z][a-z\d+.-]+:\/\/|postgres(ql)?:)/i.test(location);
}

/** An absolute path, `:memory:`, or a URL without its password. */
export function describeLocation(location: string): string {
  if (!isDatabaseUrl(location)) return location === ':memory:' ? location : resolve(location);
  // By the text, since a URL that cannot be parsed may hold one too.
  return location
    .replace(/([?&])(ssl)?password=[^&]*/gi, '$1')
    .replace(/^([^:]+:\/*[^:/@]*):.*@/s, '$1@')
    .replace(/[?&]+$/, '');
}
