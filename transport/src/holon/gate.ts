import {
  type ClientKind,
  completeHandshake,
  errorKinds,
  type Handshake,
  HolonError,
  type InitializeParams,
  isInScope,
  isJsonObject,
  type JsonObject,
  type Method,
  type MethodDefinition,
  methodNotFound,
  type Protocol,
  quote,
  type RemoteScope,
  type TransportStatus,
  validateParams,
} from '#protocol';
import type { Connection, Gate } from '../connection.ts';
import type { Request } from '../envelope.ts';
import type { BearerToken } from '../token.ts';
import { countersOf } from './counters.ts';

export interface GateOptions {
  readonly kind: TransportStatus['kind'];
  /** With a token, every client is remote. */
  readonly token?: BearerToken;
  readonly remoteScope?: RemoteScope;
  readonly stranger?: { readonly maxAuthFailures: number };
}

/** Holon's handshake and `transport/*`. It looks at params only for the handshake's credentials. */
export class HolonGate implements Gate {
  readonly #protocol: Protocol;
  readonly #options: GateOptions;
  #authFailures = 0;
  #clientKind: ClientKind | undefined;

  constructor(protocol: Protocol, options: GateOptions) {
    this.#protocol = protocol;
    this.#options = options;
  }

  get isOpen(): boolean {
    return this.#clientKind !== undefined;
  }

  get isRemote(): boolean {
    return this.#clientKind === 'remote';
  }

  get lockedOut(): boolean {
    return !this.isOpen && this.#authFailures >= (this.#options.stranger?.maxAuthFailures ?? Infinity);
  }

  /** An unknown name gets the same refusal as a closed method, so that none is revealed. */
  check({ method: name, params }: Request, definition: MethodDefinition | undefined): HolonError | undefined {
    if (name === 'runtime/initialize') return this.#checkHandshake(isJsonObject(params) ? params : {});
    if (this.#clientKind === undefined) {
      const open =
        definition?.beforeInitialize === 'always' ||
        (definition?.beforeInitialize === 'local' && !this.#options.token);
      if (open) return undefined;
      return new HolonError('not_initialized', `${quote(name)} needs an initialized connection.`, {
        details: { scope: 'connection' },
      });
    }
    if (this.isRemote && !isInScope(definition, this.#options.remoteScope)) {
      return new HolonError('remote_forbidden', `${quote(name)} is not open to remote connections.`);
    }
    return definition ? undefined : methodNotFound(name, errorKinds);
  }

  async run(
    { method, params }: Request,
    dispatch: () => Promise<unknown>,
    connection: Connection,
  ): Promise<unknown> {
    if (method === 'runtime/initialize') {
      const answer = (await dispatch()) as Handshake;
      const greeting = params as InitializeParams;
      this.#clientKind ??= greeting.clientKind ?? 'tool';
      return completeHandshake(answer, greeting, this.#protocol, this.#options.remoteScope);
    }
    if (!method.startsWith('transport/')) return dispatch();
    validateParams(method, this.#protocol.methods.get(method) as Method, params);
    // The reply to a close comes last, because a client that has it may stop reading.
    if (method === 'transport/close') return connection.endWaits().then(() => ({}));
    const { traffic } = connection;
    const clientKind = this.#clientKind ?? null;
    return {
      kind: this.#options.kind,
      initialized: this.isOpen,
      clientKind,
      access: clientKind && (this.isRemote ? 'read-only' : 'full'),
      counters: countersOf({ ...traffic, requests: traffic.requests - 1 }, this.isRemote),
    };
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
    if (kind !== 'remote' && this.#options.token === undefined) return undefined;

    const remoteAuth = params.remoteAuth ?? undefined;
    // Locked out, even the right token fails: one batch could otherwise make a thousand guesses.
    if (kind === 'remote' && !this.lockedOut && this.#options.token?.accepts(remoteAuth)) return undefined;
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
