import { invalidParam } from './errors.ts';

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
