import type { RpcProtocol } from '#protocol';

/** What a server is held to. */
export interface Rules {
  readonly protocol: RpcProtocol;
  /** Set for the server of another contract than Holon's. It is started as given, and held to JSON-RPC and that contract alone. */
  readonly contract?: {
    readonly framing: 'headers' | undefined;
    /** The request that opens a connection, if one is needed. */
    readonly handshake: { readonly method: string; readonly params: unknown } | undefined;
    /** The result for a call of the server, where the case has none. */
    readonly answer: (method: string) => unknown;
  };
}
