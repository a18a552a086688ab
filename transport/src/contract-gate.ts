import {
  type JsonObject,
  type MethodDefinition,
  methodNotFound,
  quote,
  RpcError,
  type RpcProtocol,
} from '#rpc';
import { Authentication } from './authentication.ts';
import type { Request } from './envelope.ts';
import type { Gate, Gated } from './gate.ts';

const AUTHENTICATE = '$/authenticate';

/** The gate of a protocol with a handshake of its own, or none. A token comes first, in `$/authenticate`. */
export class ContractGate implements Gate {
  readonly auth: Authentication;
  readonly #protocol: RpcProtocol;
  readonly #handshake: string | undefined;
  #hasShaken = false;

  constructor(protocol: RpcProtocol, auth: Authentication) {
    this.auth = auth;
    this.#protocol = protocol;
    this.#handshake = protocol.handshake ? protocol.handshake.method : undefined;
  }

  get isOpen(): boolean {
    return this.auth.isAuthenticated && (this.#handshake === undefined || this.#hasShaken);
  }

  handles(method: string): boolean {
    return method === AUTHENTICATE || method === this.#handshake;
  }

  check({ method }: Request, definition: MethodDefinition | undefined): RpcError | undefined {
    if (method === AUTHENTICATE) return undefined;
    if (!this.auth.isAuthenticated)
      return new RpcError('remote_auth_required', 'This connection needs a bearer token.');
    // Every client has to make it once, whatever its effect.
    if (method === this.#handshake && !this.#hasShaken) return undefined;
    // A tool has to be able to ask which method the handshake is.
    const isEarly =
      method === 'rpc.discover' ||
      definition?.beforeInitialize === 'always' ||
      (definition?.beforeInitialize === 'local' && !this.auth.grant);
    if (!this.isOpen && !isEarly)
      return new RpcError('not_initialized', `${quote(method)} needs an initialized connection.`, {
        fix: `Call ${this.#handshake} first.`,
      });
    // An unknown name gets the same refusal as a closed method, so that none is revealed.
    if (!this.auth.mayCall(definition))
      return new RpcError('remote_forbidden', `${quote(method)} is not open to this client.`);
    return definition ? undefined : methodNotFound(method, this.#protocol.errors);
  }

  async run(
    { method, params }: Request,
    dispatch: (params: unknown) => Promise<unknown>,
    connection: Gated,
  ): Promise<unknown> {
    if (method !== AUTHENTICATE) return dispatch(params).then((result) => ((this.#hasShaken = true), result));
    const { auth } = this;
    if (auth.grant || (await auth.present((params as JsonObject).token))) return { access: auth.access };
    throw connection.refuse(new RpcError('remote_auth_invalid', 'The token was not accepted.'));
  }
}
