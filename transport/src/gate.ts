import {
  type ClientKind,
  errorKinds,
  HolonError,
  isInScope,
  isJsonObject,
  type JsonObject,
  type Method,
  methodNotFound,
  quote,
  type RemoteScope,
  type TransportStatus,
} from '#protocol';
import type { BearerToken } from './token.ts';

/** Decides what one connection may call. It looks at params only for the handshake's credentials. */
export class Gate {
  /** With a token, every client is remote. */
  readonly #token: BearerToken | undefined;
  readonly #maxAuthFailures: number;
  readonly #scope: RemoteScope | undefined;
  #authFailures = 0;
  #clientKind: ClientKind | undefined;

  constructor(
    token: BearerToken | undefined,
    maxAuthFailures = Number.POSITIVE_INFINITY,
    scope?: RemoteScope,
  ) {
    this.#scope = scope;
    this.#token = token;
    this.#maxAuthFailures = maxAuthFailures;
  }

  get initialized(): boolean {
    return this.#clientKind !== undefined;
  }

  get lockedOut(): boolean {
    return !this.initialized && this.#authFailures >= this.#maxAuthFailures;
  }

  get status(): Pick<TransportStatus, 'initialized' | 'clientKind' | 'access'> {
    const clientKind = this.#clientKind ?? null;
    const access = clientKind && (clientKind === 'remote' ? 'read-only' : 'full');
    return { initialized: this.initialized, clientKind, access };
  }

  /** Returns the refusal, if any. An unknown name gets the same one as a closed method, so none is revealed. */
  check(name: string, definition: Method | undefined, params: unknown): HolonError | undefined {
    if (name === 'runtime/initialize') return this.#checkHandshake(isJsonObject(params) ? params : {});
    if (this.#clientKind === undefined) {
      const open =
        definition?.beforeInitialize === 'always' ||
        (definition?.beforeInitialize === 'local' && !this.#token);
      if (open) return undefined;
      return new HolonError('not_initialized', `${quote(name)} needs an initialized connection.`, {
        details: { scope: 'connection' },
      });
    }
    if (this.#clientKind === 'remote' && !isInScope(definition, this.#scope)) {
      return new HolonError('remote_forbidden', `${quote(name)} is not open to remote connections.`);
    }
    return definition ? undefined : methodNotFound(name, errorKinds);
  }

  /** Fixes the role, once the handshake has succeeded. */
  open(params: JsonObject): void {
    this.#clientKind ??= (params.clientKind ?? 'tool') as ClientKind;
  }

  #checkHandshake(params: JsonObject): HolonError | undefined {
    const kind = params.clientKind ?? 'tool';
    if (this.#clientKind !== undefined && kind !== this.#clientKind) {
      const state = this.#clientKind;
      return new HolonError(
        state === 'remote' ? 'remote_forbidden' : 'invalid_state',
        `This connection was initialized as ${state}, and its role cannot change.`,
        { fix: 'Open another connection for the other role.', details: { state, allowed: [state] } },
      );
    }
    if (kind !== 'remote' && this.#token === undefined) return undefined;

    const remoteAuth = params.remoteAuth ?? undefined;
    // Locked out, even the right token fails: one batch could otherwise hold a thousand guesses.
    if (kind === 'remote' && !this.lockedOut && this.#token?.accepts(remoteAuth)) return undefined;
    this.#authFailures++;
    if (kind !== 'remote' || remoteAuth === undefined) {
      return new HolonError(
        'remote_auth_required',
        'This connection needs a remote client with a bearer token.',
      );
    }
    return new HolonError('remote_auth_invalid', 'The token was not accepted.');
  }
}
