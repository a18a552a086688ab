import {
  type ClientKind,
  completeHandshake,
  errorKinds,
  Handshake,
  HolonError,
  type InitializeParams,
  isJsonObject,
  type JsonObject,
  type Method,
  type MethodDefinition,
  methodNotFound,
  type Protocol,
  quote,
  TransportStatus,
  validateParams,
} from '#protocol';
import { Authentication } from '../authentication.ts';
import type { Request } from '../envelope.ts';
import type { Gate, Gated } from '../gate.ts';
import { countersOf } from './counters.ts';

/** Holon's handshake, which also presents the token, and `transport/*`. */
export class HolonGate implements Gate {
  readonly auth: Authentication;
  readonly #protocol: Protocol;
  readonly #kind: TransportStatus['kind'];
  #clientKind: ClientKind | undefined;

  constructor(protocol: Protocol, auth: Authentication, kind: TransportStatus['kind']) {
    this.auth = auth;
    this.#protocol = protocol;
    this.#kind = kind;
  }

  get isOpen(): boolean {
    return this.#clientKind !== undefined;
  }

  handles(_method: string, definition: MethodDefinition | undefined): boolean {
    return definition?.effect === 'connection';
  }

  /** An unknown name gets the same refusal as a closed method, so that none is revealed. */
  check({ method: name, params }: Request, definition: MethodDefinition | undefined): HolonError | undefined {
    const { auth } = this;
    if (name === 'runtime/initialize') return this.#checkHandshake(isJsonObject(params) ? params : {});
    if (!this.isOpen) {
      const isLocal = !auth.needsToken && auth.access === 'full' && auth.mayCall(definition);
      if (definition?.beforeInitialize === 'always' || (definition?.beforeInitialize === 'local' && isLocal))
        return undefined;
      return new HolonError('not_initialized', `${quote(name)} needs an initialized connection.`, {
        details: { scope: 'connection' },
      });
    }
    if (!auth.mayCall(definition))
      return new HolonError('remote_forbidden', `${quote(name)} is not open to remote connections.`);
    return definition ? undefined : methodNotFound(name, errorKinds);
  }

  async run(
    { method, params }: Request,
    dispatch: (params: unknown) => Promise<unknown>,
    connection: Gated,
  ): Promise<unknown> {
    if (method === 'runtime/initialize')
      return this.#initialize(params as InitializeParams, dispatch, connection);
    if (!method.startsWith('transport/')) return dispatch(params);
    validateParams(method, this.#protocol.methods.get(method) as Method, params);
    // The reply to a close comes last, because a client that has it may stop reading.
    if (method === 'transport/close') return connection.endWaits().then(() => ({}));
    const { traffic } = connection;
    const access = this.isOpen ? this.auth.access : null;
    return {
      kind: this.#kind === 'tcp-readonly' && access === 'full' ? 'tcp' : this.#kind,
      initialized: this.isOpen,
      clientKind: this.#clientKind ?? null,
      access,
      counters: countersOf({ ...traffic, requests: traffic.requests - 1 }, this),
    };
  }

  async #initialize(
    greeting: InitializeParams,
    dispatch: (params: unknown) => Promise<unknown>,
    connection: Gated,
  ): Promise<Handshake> {
    const { auth } = this;
    const { methods, scopes } = this.#protocol;
    const { kind, token } = Object(greeting.remoteAuth) as JsonObject;
    if (this.#presentsToken(greeting) && !(await auth.present(kind === 'bearer' ? token : undefined)))
      throw connection.refuse(new HolonError('remote_auth_invalid', 'The token was not accepted.'));
    const { clientKind = 'tool' } = validateParams(
      'runtime/initialize',
      methods.get('runtime/initialize') as Method,
      greeting,
    ) as InitializeParams;
    // To a dispatcher, "remote" means read-only.
    const role =
      auth.access === 'read-only' ? 'remote' : clientKind === 'remote' ? 'tool' : greeting.clientKind;
    const answer = (await dispatch(
      role === greeting.clientKind ? greeting : { ...greeting, clientKind: role },
    )) as Handshake;
    this.#clientKind ??= clientKind;
    const open =
      (auth.grant?.scopes ?? scopes)
        ? [...methods.keys()].filter((name) => auth.mayCall(methods.get(name)))
        : answer.methods;
    return completeHandshake(answer, greeting, this.#protocol, open);
  }

  /** One that was accepted before its first message, as by a header, has nothing more to show. */
  #presentsToken({ clientKind }: JsonObject): boolean {
    return this.auth.needsToken || (clientKind === 'remote' && this.auth.grant === undefined);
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
    if (!this.#presentsToken(params) || (kind === 'remote' && (params.remoteAuth ?? undefined) !== undefined))
      return undefined;
    this.auth.noteFailure();
    return new HolonError(
      'remote_auth_required',
      'This connection needs a remote client with a bearer token.',
    );
  }
}
