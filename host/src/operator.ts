import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import type { StateFolder } from './state-folder.ts';

const TOKEN_FILE = 'operator-token';
const CODE_MS = 60 * 60 * 1000;
export const SESSION_MS = 30 * 24 * 60 * 60 * 1000;

/**
 * The operator's token, and what is signed with it: sign-in codes and browser sessions. The token outlives
 * the host, so an open page is still signed in after a restart, and `holon open` needs only the file.
 */
export class Operator {
  readonly #token: string;
  readonly #usedCodes = new Set<string>();

  constructor(folder: StateFolder) {
    const kept = existsSync(folder.file(TOKEN_FILE))
      ? readFileSync(folder.file(TOKEN_FILE), 'utf8').trim()
      : '';
    this.#token = kept || randomBytes(32).toString('hex');
    if (kept === '') folder.write(TOKEN_FILE, `${this.#token}\n`);
  }

  isToken(text: string): boolean {
    return this.#same(text, this.#token);
  }

  /** Good once, and only for the host that started at that time, since a later one cannot know that it was used. */
  signInUrl({ web, startedAt }: { web: string; startedAt: string }): string {
    return `${web}/?code=${this.#issue(`code ${startedAt}`, CODE_MS)}`;
  }

  /** Returns a session for a code. */
  redeem(code: string, startedAt: string): string | undefined {
    if (!this.#holds(`code ${startedAt}`, code) || this.#usedCodes.has(code)) return undefined;
    this.#usedCodes.add(code);
    return this.#issue('session', SESSION_MS);
  }

  isSession(text: string): boolean {
    return this.#holds('session', text);
  }

  #issue(purpose: string, lifeMs: number): string {
    const claim = `${Date.now() + lifeMs}.${randomBytes(8).toString('hex')}`;
    return `${claim}.${this.#sign(`${purpose} ${claim}`)}`;
  }

  #holds(purpose: string, text: string): boolean {
    const [, claim, signature = ''] = /^(\d+\.\w+)\.([\w-]+)$/.exec(text) ?? [];
    return (
      claim !== undefined &&
      this.#same(signature, this.#sign(`${purpose} ${claim}`)) &&
      Number.parseInt(claim, 10) > Date.now()
    );
  }

  #sign(text: string): string {
    return createHmac('sha256', this.#token).update(text).digest('base64url');
  }

  /** Signatures are all one length, so the time taken says nothing about either text. */
  #same(a: string, b: string): boolean {
    return timingSafeEqual(Buffer.from(this.#sign(a)), Buffer.from(this.#sign(b)));
  }
}
