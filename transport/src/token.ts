import { invalidParam, isJsonObject } from '#rpc';

/** A token is nearly always read with a newline after it, and an empty one would let anybody in. */
export function cleanToken(text: unknown): string {
  const token = typeof text === 'string' ? text.trim() : '';
  if (token !== '') return token;
  throw invalidParam(
    '/token',
    'must not be empty',
    'Use a long random token, such as "openssl rand -hex 32" prints.',
  );
}

/** Keeps only a digest, so that no log line or heap inspection of a server can show the token. */
export class BearerToken {
  readonly #crypto = process.getBuiltinModule('node:crypto');
  readonly #digest: Buffer;

  constructor(token: string) {
    this.#digest = this.#hash(cleanToken(token));
  }

  /** Digests are all one length, so the time taken says nothing about the token, not even its size. */
  accepts(remoteAuth: unknown): boolean {
    if (!isJsonObject(remoteAuth) || remoteAuth.kind !== 'bearer' || typeof remoteAuth.token !== 'string') {
      return false;
    }
    return this.#crypto.timingSafeEqual(this.#digest, this.#hash(remoteAuth.token));
  }

  #hash(text: string): Buffer {
    return this.#crypto.hash('sha256', text, 'buffer');
  }
}
