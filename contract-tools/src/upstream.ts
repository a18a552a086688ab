/** The connection through which a command line or an MCP server reaches the real server. */
import {
  type Contract,
  type DescribedProtocol,
  HolonError,
  type ItemStream,
  type JsonObject,
  type PeerCallOptions,
  quote,
  type UntypedPeer,
} from '#protocol';
import { contractOf } from './source.ts';

export interface UpstreamOptions {
  /** Opens the client, as in `(options) => spawnClient({ ...options, command })`. */
  readonly connect: (options: { readonly contract: Contract; readonly handlers: object }) => Promise<unknown>;
  /** For the server's calls and notifications. */
  readonly handlers?: object;
  /** The params for a handshake of the contract's own. Default: its example. */
  readonly handshakeParams?: JsonObject;
}

export interface Upstream extends UntypedPeer {
  stream(method: string, params: unknown, options?: PeerCallOptions): ItemStream<unknown, unknown>;
  readonly closed: Promise<HolonError>;
  close(): Promise<void>;
}

/** `first` is the call that will follow. If that is the handshake, it is left to the caller. */
export async function openUpstream(
  protocol: DescribedProtocol,
  { connect, handlers = {}, handshakeParams }: UpstreamOptions,
  first?: string,
): Promise<Upstream> {
  const unknown = Object.keys(handlers).find((name) => !protocol.clientMethods.has(name));
  if (unknown !== undefined)
    throw new HolonError('invalid_params', `The server makes no call ${quote(unknown)} to answer.`, {
      fix: 'Use a name from the contract’s clientMethods.',
    });
  const client = (await connect({ contract: contractOf(protocol), handlers })) as Upstream;
  const { handshake, methods } = protocol;
  try {
    if (handshake && handshake.method !== first)
      await client.call(handshake.method, handshakeParams ?? methods.get(handshake.method)?.example);
    return client;
  } catch (error) {
    await client.close();
    throw error;
  }
}
