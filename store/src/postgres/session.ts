/** One connection to a server or a pooler, and how its transactions have to begin. */
import type { Socket } from 'node:net';
import type { Client, QueryResult } from 'pg';
import { notFound } from '#protocol';
import { decodeText } from './dialect.ts';
import { inRecovery, malformedUrl } from './failures.ts';

const [INT8, TEXT] = [20, 25];
/** TCP alone would wait a quarter of an hour for a server that has vanished. */
export const MAX_SILENCE_MS = 60_000;
const MAX_GOODBYE_MS = 1000;

const SETTINGS: Readonly<Record<string, string>> = {
  synchronous_commit: `coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on')`,
  // Every query has an index, and a plan that was made while its table was empty is kept.
  enable_seqscan: `'off'`,
  plan_cache_mode: `'force_generic_plan'`,
  jit: `'off'`,
  // A process that hangs, or a machine that vanishes, must not keep its locks.
  idle_in_transaction_session_timeout: `'15s'`,
};

export interface Address {
  readonly url: string;
  readonly host: string;
  /** The URL as it may be shown. */
  readonly path: string;
  readonly schema: string | undefined;
  readonly timeoutMs: number;
}

export class Session {
  readonly client: Client;
  /** A pooler may give each transaction another of the server's sessions, so nothing can be kept in one. */
  isPooled = false;
  roundTripMs = 0;
  #localSettings = '';

  private constructor(client: Client) {
    this.client = client;
  }

  static async open(address: Address): Promise<Session> {
    const session = new Session(await newClient(address));
    await session.#start(address).catch((error: unknown) => {
      void session.close();
      throw error;
    });
    return session;
  }

  async #start({ schema, timeoutMs }: Address): Promise<void> {
    const { client } = this;
    client.on('error', () => {});
    await client.connect();
    const internals = client as { readyForQuery?: boolean; processID?: number };
    this.limitSilence(MAX_SILENCE_MS).on(
      'timeout',
      () => internals.readyForQuery || client.connection.stream.destroy(),
    );
    const sentAt = performance.now();
    const { pid, standby } = await this.within(
      timeoutMs,
      this.lastRow('select pg_backend_pid() as pid, pg_is_in_recovery() as standby'),
    );
    this.roundTripMs = performance.now() - sentAt;
    if (standby) throw inRecovery();
    // A pooler makes up the process id that it greets a client with.
    this.isPooled = pid !== internals.processID;
    const path =
      schema === undefined ? {} : { search_path: client.escapeLiteral(client.escapeIdentifier(schema)) };
    const calls = Object.entries({ ...SETTINGS, ...path }).map(
      ([name, value]) => `set_config('${name}', ${value}, ${this.isPooled})`,
    );
    if (this.isPooled) this.#localSettings = `; select ${calls.join()}`;
    else await client.query(`select ${calls.join()}`);
  }

  /** It rises only slowly, since a long time may have gone on waiting for a lock. */
  noteRoundTrip(ms: number): void {
    this.roundTripMs = Math.min(ms, 1 + this.roundTripMs * 1.25);
  }

  /** The statements that begin a transaction. */
  begin(access: 'read' | 'write'): string {
    const level = access === 'read' ? 'repeatable read read only' : 'read committed';
    return `begin isolation level ${level}${this.#localSettings}`;
  }

  /** Runs statements without parameters, and returns the first row of the last one that has any. */
  async lastRow(statements: string): Promise<Record<string, unknown>> {
    return lastRowOf(await this.client.query(statements));
  }

  /** Breaks the connection if the answer is late. A pooler whose server has gone keeps its clients waiting, and so does a host that has vanished. */
  within<Result>(ms: number, answer: Promise<Result>): Promise<Result> {
    const timer = setTimeout(() => this.client.connection.stream.destroy(), ms);
    return answer.finally(() => clearTimeout(timer));
  }

  /** With 0 there is no limit, for a statement that takes as long as the database is large. */
  limitSilence(ms: number): Socket {
    return (this.client.connection.stream as Socket).setTimeout(ms);
  }

  /** Says goodbye, and does not wait long for a server that may never answer. */
  async close(): Promise<void> {
    const impatience = setTimeout(() => this.client.connection.stream.destroy(), MAX_GOODBYE_MS);
    await this.client.end().catch(() => {});
    clearTimeout(impatience);
  }
}

export function lastRowOf(results: QueryResult | QueryResult[]): Record<string, unknown> {
  return [results].flat().findLast(({ rows }) => rows.length > 0)?.rows[0] ?? {};
}

async function newClient({ url, path, timeoutMs }: Address): Promise<Client> {
  const { default: pg } = await import('pg');
  const parsers = new Map<number, (text: string) => unknown>([
    [INT8, Number],
    [TEXT, decodeText],
  ]);
  try {
    return new pg.Client({
      connectionString: url,
      fallback_application_name: 'holon',
      types: { getTypeParser: (oid: number) => parsers.get(oid) ?? pg.types.getTypeParser(oid) },
      connectionTimeoutMillis: timeoutMs,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      pipeline: true,
    } as object);
  } catch (error) {
    const { path: file } = error as NodeJS.ErrnoException;
    if (file === undefined) throw malformedUrl(path);
    throw notFound(
      `Cannot read ${file}, which the URL names: ${path}`,
      'Correct its sslrootcert, sslcert or sslkey.',
    );
  }
}
