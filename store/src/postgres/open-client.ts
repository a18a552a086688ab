import type { Socket } from 'node:net';
import type { CompiledQuery, DatabaseConnection, Driver } from 'kysely';
import { DummyDriver } from 'kysely';
import type { Client } from 'pg';
import { HolonError, notFound } from '#protocol';
import type { OpenOptions } from '../driver.ts';
import { tooNew } from '../failures.ts';
import { describeLocation, isWellFormed } from '../location.ts';
import { CREATE_MARKS } from './commit-marks.ts';
import { decodeText, kyselyOn, postgresDialect } from './dialect.ts';

/** One for each schema, so that several Holons can share a database. */
export const WRITE_LOCK = `pg_advisory_xact_lock(${0x486f6c6e}, hashtext(current_schema()))`;
export const FORMAT = 'select version from "holonFormat"';
const [INT8, TEXT] = [20, 25];
/** TCP alone would wait a quarter of an hour for a server that has vanished. */
const MAX_SILENCE_MS = 60_000;
const MAX_GOODBYE_MS = 1000;

const SETTINGS = `
  select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off';
  set default_transaction_isolation = 'read committed';
  -- Every query has an index, and a plan that was made while its table was empty is kept.
  set enable_seqscan = off; set plan_cache_mode = force_generic_plan; set jit = off;
  -- A process that hangs, or a machine that vanishes, must not keep the write lock.
  set idle_in_transaction_session_timeout = '15s';`;

/** Connects and migrates. Nothing, when the schema is empty and `create` is off. */
export async function openClient(
  url: string,
  { create, migrations }: OpenOptions,
): Promise<Client | undefined> {
  const path = describeLocation(url);
  const { default: pg } = await import('pg');
  const parsers = new Map<number, (text: string) => unknown>([
    [INT8, Number],
    [TEXT, decodeText],
  ]);
  const types = { getTypeParser: (oid: number) => parsers.get(oid) ?? pg.types.getTypeParser(oid) };
  let client: Client;
  try {
    if (!isWellFormed(url)) throw new TypeError('It is malformed.');
    const settings = {
      connectionTimeoutMillis: 10_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      pipeline: true,
    };
    client = new pg.Client({
      connectionString: url,
      fallback_application_name: 'holon',
      types,
      ...settings,
    } as object);
  } catch (error) {
    const { path: file } = error as NodeJS.ErrnoException;
    if (file !== undefined)
      throw notFound(
        `Cannot read ${file}, which the URL names: ${path}`,
        'Correct its sslrootcert, sslcert or sslkey.',
      );
    throw new HolonError('invalid_params', `Not a PostgreSQL URL: ${path}`, {
      fix: 'Write it like postgres://user:password@host:5432/database, with characters such as @, / and # percent-encoded.',
    });
  }
  client.on('error', () => {});
  try {
    await client.connect();
    limitSilence(client, MAX_SILENCE_MS).on(
      'timeout',
      () => isIdle(client) || client.connection.stream.destroy(),
    );
    await client.query(SETTINGS);
    let version = await versionOf(client);
    if (version < migrations.length && (version > 0 || create)) version = await migrate(client, migrations);
    if (version > migrations.length) throw tooNew(path, version, migrations.length);
    if (version > 0) return client;
  } catch (error) {
    void disconnect(client);
    throw error;
  }
  await disconnect(client);
  return undefined;
}

/** With 0 there is no limit, for a statement that takes as long as the database is large. */
export function limitSilence(client: Client, ms: number): Socket {
  return (client.connection.stream as Socket).setTimeout(ms);
}

function isIdle(client: Client): boolean {
  return (client as { readyForQuery?: boolean }).readyForQuery === true;
}

/** Says goodbye, and does not wait long for a server that may never answer. */
export async function disconnect(client: Client): Promise<void> {
  const impatience = setTimeout(() => client.connection.stream.destroy(), MAX_GOODBYE_MS);
  await client.end().catch(() => {});
  clearTimeout(impatience);
}

async function versionOf(client: Client): Promise<number> {
  const { rows } = await client.query(
    `select 1 from pg_tables where schemaname = current_schema() and tablename = 'holonFormat'`,
  );
  return rows.length === 0 ? 0 : (await client.query(FORMAT)).rows[0].version;
}

/** Under the write lock and in one transaction, so racing processes run each migration exactly once. */
async function migrate(client: Client, migrations: OpenOptions['migrations']): Promise<number> {
  limitSilence(client, 0);
  await client.query(`begin; select ${WRITE_LOCK}`);
  const { rows } = await client.query('show server_encoding');
  if (rows[0].server_encoding !== 'UTF8')
    throw new HolonError('storage_failed', 'The database’s encoding is not UTF8.', {
      fix: 'Create it with: createdb --encoding UTF8 --template template0',
    });
  const version = await versionOf(client);
  if (version === 0)
    await client.query(
      `create table "holonFormat" (version integer primary key); insert into "holonFormat" values (0); ${CREATE_MARKS}`,
    );
  const connection = {
    executeQuery: ({ sql, parameters }: CompiledQuery) => client.query(sql, [...parameters]),
  };
  const driver: Driver = Object.assign(new DummyDriver(), {
    acquireConnection: async () => connection as unknown as DatabaseConnection,
  });
  for (const migration of migrations.slice(version)) await migration(kyselyOn(driver), postgresDialect);
  await client.query(`update "holonFormat" set version = greatest(version, ${migrations.length}); commit`);
  limitSilence(client, MAX_SILENCE_MS);
  return Math.max(version, migrations.length);
}
