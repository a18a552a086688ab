import { type Awaitable, changesState, type MethodDefinition } from '#rpc';

/** Who a client is, and what it may call. */
export interface Grant<Identity = unknown> {
  readonly identity?: Identity;
  /** `read-only` reaches only the reads that have a `remoteScope`. */
  readonly access: 'full' | 'read-only';
  /** Only the methods of these remote scopes. Of Holon's own, name both to offer `observe`. */
  readonly scopes?: readonly string[];
}

/** Returning nothing refuses the token. */
export type Authenticate<Identity = unknown> = (
  token: string,
) => Awaitable<Grant<Identity> | undefined | null>;

/** Only a grant counts, since `users[token]` also finds what every object inherits. */
export async function grantFor(
  token: string,
  authenticate: Authenticate | undefined,
): Promise<Grant | undefined> {
  const grant = await authenticate?.(token);
  return grant?.access === 'full' || grant?.access === 'read-only' ? grant : undefined;
}

export interface AuthenticationOptions {
  /** With it, every client has to present a token. */
  readonly authenticate?: Authenticate;
  /** For a client that has been accepted already, as by a header. */
  readonly grant?: Grant;
  readonly maxAuthFailures?: number;
  /** Told before the grant takes effect, which it can prevent by throwing. */
  readonly onAccepted?: () => void;
}

/** One connection's credentials. */
export class Authentication {
  grant: Grant | undefined;
  /** It has to present a token in a message. */
  readonly needsToken: boolean;
  readonly #options: AuthenticationOptions;
  readonly #readOnlyScopes: readonly string[];
  #failures = 0;

  /** `readOnlyScopes` apply to a read-only grant that names none. */
  constructor(options: AuthenticationOptions, readOnlyScopes: readonly string[]) {
    this.grant = options.grant;
    this.needsToken = options.authenticate !== undefined && options.grant === undefined;
    this.#options = options;
    this.#readOnlyScopes = readOnlyScopes;
  }

  get isAuthenticated(): boolean {
    return !this.needsToken || this.grant !== undefined;
  }

  /** Anything but a plain `full` is read-only, so that a slip in `authenticate` grants too little. */
  get access(): Grant['access'] {
    return this.grant === undefined || this.grant.access === 'full' ? 'full' : 'read-only';
  }

  get lockedOut(): boolean {
    return !this.isAuthenticated && this.#failures >= (this.#options.maxAuthFailures ?? Infinity);
  }

  noteFailure(): void {
    this.#failures++;
  }

  /** Returns whether the token is good. The first that is fixes who the client is. */
  async present(token: unknown): Promise<boolean> {
    // Locked out, even the right token fails: one batch could otherwise make a thousand guesses.
    const isWorthTrying = typeof token === 'string' && token !== '' && !this.lockedOut;
    const grant = isWorthTrying ? await grantFor(token, this.#options.authenticate) : undefined;
    if (!grant) this.noteFailure();
    else if (this.grant === undefined) this.#options.onAccepted?.();
    this.grant ??= grant || undefined;
    return Boolean(grant);
  }

  mayCall(definition: MethodDefinition | undefined): boolean {
    const isFull = this.access === 'full';
    const scopes = this.grant?.scopes ?? (isFull ? undefined : this.#readOnlyScopes);
    if (scopes === undefined) return true;
    if (definition?.remoteScope === undefined) return false;
    return (
      definition.effect === 'connection' ||
      (scopes.includes(definition.remoteScope) && (isFull || !changesState(definition)))
    );
  }
}
