import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Caller,
  type CallOptions,
  type ClientKind,
  type ConnectionMethods,
  copyParams,
  errorKinds,
  followLog,
  type Handshake,
  HolonError,
  type HolonMethods,
  type InitializeParams,
  invalidParam,
  isJsonObject,
  methodNotFound,
  settleJson,
  untilCancelled,
} from '#protocol';
import { cleanToken } from '../token.ts';
import { type Streams, Link } from './link.ts';

/** A connection that has been initialized, typed by the server's method table. */
export interface Client<Table = HolonMethods> extends Caller<Table & ConnectionMethods> {
  /** What the server answered to `runtime/initialize`. */
  readonly handshake: Handshake;
}

export interface ClientOptions {
  readonly clientInfo?: { readonly name: string; readonly version?: string };
  /** How long to wait for the server to answer the handshake. Default 30,000. */
  readonly connectTimeoutMs?: number;
}

export interface LocalClientOptions extends ClientOptions {
  readonly clientKind?: Exclude<ClientKind, 'remote'>;
}

export function remoteGreeting(token: string): InitializeParams {
  return { clientKind: 'remote', remoteAuth: { kind: 'bearer', token: cleanToken(token) } };
}

interface Dialling extends ClientOptions {
  readonly dial: () => Streams;
  readonly greeting: InitializeParams;
  /** If set, a lost connection is made again, and `follow` keeps trying for this long. */
  readonly reconnectMs?: number;
}

export async function openClient<Table>(dialling: Dialling): Promise<Client<Table>> {
  const { dial, greeting, clientInfo, connectTimeoutMs = 30_000, reconnectMs } = dialling;
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const connect = (): ReturnType<typeof Link.open> =>
    Link.open(dial(), { ...greeting, clientInfo }, connectTimeoutMs, closing.signal);
  let { link, handshake } = await connect();
  let reconnecting: Promise<unknown> | undefined;

  async function call(name: string, given?: unknown, { signal }: CallOptions = {}): Promise<unknown> {
    if (typeof name !== 'string') throw methodNotFound(String(name), errorKinds);
    if (closing.signal.aborted) {
      throw new HolonError('connection_lost', 'The client is closed.', {
        fix: 'Nothing was sent. Open a new client.',
      });
    }
    const params = settleJson(copyParams(given));
    if (!isJsonObject(params)) throw invalidParam('', 'must be an object');
    if (link.ended && reconnectMs !== undefined) {
      const reconnected = (reconnecting ??= connect()
        .then((opened) => ({ link } = opened))
        .finally(() => (reconnecting = undefined)));
      // Handled here too, for when every call that waited on it has been cancelled.
      reconnected.catch(() => {});
      await (signal ? untilCancelled(signal, () => reconnected) : reconnected);
    }
    return link.request(name, params, signal);
  }

  function follow(name: string, params: object, options: CallOptions = {}): AsyncGenerator<unknown, void> {
    const stopped = (): boolean => closing.signal.aborted || options.signal?.aborted === true;
    async function readThroughDrops(range: object): Promise<unknown> {
      let giveUpAt: number | undefined;
      for (let pauseMs = 50; ; pauseMs = Math.min(2 * pauseMs, 1000)) {
        try {
          // After a drop it first catches up without waiting, so that the next drop starts a new allowance.
          return await call(name, giveUpAt === undefined ? range : { ...range, waitMs: 0 }, options);
        } catch (error) {
          giveUpAt ??= performance.now() + (reconnectMs ?? 0);
          const dropped = error instanceof HolonError && error.kind === 'connection_lost';
          if (!dropped || stopped() || performance.now() >= giveUpAt) throw error;
        }
        await sleep(pauseMs, undefined, { signal: closing.signal });
      }
    }
    return followLog(readThroughDrops, params, stopped);
  }

  async function close(): Promise<void> {
    closing.abort();
    await reconnecting?.catch(() => {});
    await link.close();
  }

  return { handshake, call, follow, close } as Client<Table>;
}
