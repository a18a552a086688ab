/** Finds out which format a schema has, and brings it to the latest. */
import { type CompiledQuery, type DatabaseConnection, type Driver, DummyDriver } from 'kysely';
import { HolonError } from '#protocol';
import type { OpenOptions } from '../driver.ts';
import { CREATE_MARKS } from './commit-marks.ts';
import { kyselyOn, postgresDialect } from './dialect.ts';
import { MAX_SILENCE_MS, type Session } from './session.ts';

/**
 * The key of the write lock. There is one for each schema, so that several Holons can share a database.
 * Every release takes it before it checks the format, and so none can write past a migration.
 */
export function writeLockKey(schema = 'current_schema()'): string {
  return `${0x486f6c6e}, hashtext(${schema})`;
}

const HAS_FORMAT = `select exists (select from pg_tables where schemaname = current_schema() and tablename = 'holonFormat') as found`;

/** 0 for a schema that is empty or missing. Without `begin`, it looks within the open transaction. */
export async function formatOf(session: Session, begin?: string): Promise<number> {
  const [before, after] = begin ? [`${begin}; `, '; commit'] : ['', ''];
  if (!(await session.lastRow(before + HAS_FORMAT + after)).found) return 0;
  return (await session.lastRow(`${before}select version from "holonFormat"${after}`)).version as number;
}

/** Under the write lock and in one transaction, so racing processes run each migration exactly once. */
export async function migrate(
  session: Session,
  schema: string | undefined,
  migrations: OpenOptions['migrations'],
): Promise<number> {
  const { client } = session;
  session.limitSilence(0);
  const key = writeLockKey(schema && client.escapeLiteral(schema));
  await client.query(`${session.begin('write')}; select pg_advisory_xact_lock(${key})`);
  const { encoding, exists } = await session.lastRow(
    `select current_setting('server_encoding') as encoding, exists (select from pg_namespace where nspname = ${client.escapeLiteral(schema ?? '')})`,
  );
  if (encoding !== 'UTF8')
    throw new HolonError('storage_failed', 'The database’s encoding is not UTF8.', {
      fix: 'Create it with: createdb --encoding UTF8 --template template0',
    });
  if (schema !== undefined && !exists) await client.query(`create schema ${client.escapeIdentifier(schema)}`);
  const version = await formatOf(session);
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
  session.limitSilence(MAX_SILENCE_MS);
  return Math.max(version, migrations.length);
}
