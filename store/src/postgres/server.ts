/** Where a URL points: one or several hosts, of which the one that takes writes is used, and a schema. */
import { HolonError } from '#protocol';
import type { OpenOptions } from '../driver.ts';
import { tooNew } from '../failures.ts';
import { describeLocation, isWellFormed, splitAtHosts } from '../location.ts';
import { isConnectionError, malformedUrl, noHostAnswers } from './failures.ts';
import { formatOf, migrate } from './schema.ts';
import { type Address, Session } from './session.ts';

const CONNECT_MS = 10_000;
/** A host that has vanished must leave time to try the next. */
const CONNECT_TO_ONE_OF_SEVERAL_MS = 3000;
/** PostgreSQL would cut a longer name short. */
const MAX_NAME_BYTES = 63;

export class Server {
  /** For people. It never holds a password. */
  readonly path: string;
  readonly #options: OpenOptions;
  /** The one that answered last comes first. */
  #addresses: readonly Address[];

  constructor(url: string, options: OpenOptions) {
    const path = (this.path = describeLocation(url));
    this.#options = options;
    if (!isWellFormed(url)) throw malformedUrl(path);
    const [before, hosts, after] = splitAtHosts(url);
    const schema = new URLSearchParams(/\?(.*)/s.exec(after)?.[1]).get('schema') ?? undefined;
    if (
      schema !== undefined &&
      (/^$|^pg_|^\$user$/.test(schema) || schema.includes('\0') || Buffer.byteLength(schema) > MAX_NAME_BYTES)
    )
      throw new HolonError(
        'invalid_params',
        `The URL’s schema has a name that PostgreSQL does not allow: ${path}`,
        {
          fix: `Give one of 1 to ${MAX_NAME_BYTES} bytes that does not begin with pg_, like ?schema=holon.`,
        },
      );
    const timeoutMs = hosts.includes(',') ? CONNECT_TO_ONE_OF_SEVERAL_MS : CONNECT_MS;
    this.#addresses = hosts
      .split(',')
      .map((host) => ({ url: before + host + after, host, path, schema, timeoutMs }));
  }

  async connect(): Promise<Session> {
    const failures = new Map<string, unknown>();
    for (const address of this.#addresses) {
      try {
        const session = await Session.open(address);
        this.#addresses = [address, ...this.#addresses.filter((other) => other !== address)];
        return session;
      } catch (error) {
        if (!isConnectionError(error)) throw error;
        failures.set(address.host, error);
      }
    }
    throw noHostAnswers(failures);
  }

  /** Connects and migrates. Nothing, when the schema is empty and `create` is off. */
  async open(): Promise<Session | undefined> {
    const { create, migrations } = this.#options;
    const session = await this.connect();
    try {
      let version = await formatOf(session, session.begin('read'));
      if (version < migrations.length && (version > 0 || create))
        version = await migrate(session, this.#addresses[0]?.schema, migrations);
      if (version > migrations.length) throw tooNew(this.path, version, migrations.length);
      if (version > 0) return session;
    } catch (error) {
      void session.close();
      throw error;
    }
    await session.close();
    return undefined;
  }
}
