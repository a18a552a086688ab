/** A throw-away PostgreSQL cluster on loopback, or the server that HOLON_TEST_POSTGRES_URL names. */
import { execFile, execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { until } from './scratch.ts';
import { type Place, placeForServer, withPort } from './servers.ts';

const DEBIAN = '/usr/lib/postgresql';
const folders = [
  ...(process.env.PATH ?? '').split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : []),
];
const programs = folders.find((folder) =>
  ['initdb', 'pg_ctl', 'pg_basebackup'].every((name) => existsSync(join(folder, name))),
);
const named = process.env.HOLON_TEST_POSTGRES_URL;

/** For a test's `skip`. */
export const withoutPostgres: string | false =
  !process.env.CI && !named && !programs && 'PostgreSQL is not installed';

export interface Cluster {
  /** The URL of a new, empty database. */
  readonly database: () => Promise<string>;
  /** As after a crash. Nothing for a server that is somebody else's. */
  readonly restart: (() => Promise<unknown>) | undefined;
  readonly stop: () => Promise<void>;
}

export async function sqlOn(url: string, text: string): Promise<unknown[]> {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** A script that `sqlOn` can restore. It is without psql's own commands, and the settings that not every server knows. */
export function dumpPostgres(url: string): Buffer {
  const script = execFileSync('pg_dump', ['--inserts', '--no-owner', url], { encoding: 'utf8' });
  return Buffer.from(script.replace(/^(\\|SET |--).*\n/gm, ''));
}

async function createDatabase(admin: string): Promise<string> {
  const name = `holon_test_${randomBytes(6).toString('hex')}`;
  await sqlOn(admin, `create database ${name}`);
  return Object.assign(new URL(admin), { pathname: name }).href;
}

export async function startPostgres(): Promise<Cluster> {
  const own = named ? undefined : await startPrimary();
  const admin = named ?? (own?.url as string);
  const made: string[] = [];
  return {
    async database() {
      made.push(await createDatabase(admin));
      return made.at(-1) as string;
    },
    restart: own && (() => own.control('restart')),
    async stop() {
      if (own) own.remove();
      else
        for (const url of made)
          await sqlOn(admin, `drop database ${new URL(url).pathname.slice(1)} with (force)`);
    },
  };
}

/** For a test's `skip`. */
export const withoutStandby: string | false = !process.env.CI && !programs && 'PostgreSQL is not installed';

/** One new database on a primary and its synchronous standby. */
export interface Pair {
  readonly primary: string;
  readonly standby: string;
  /** Crashes the primary, and promotes the standby. */
  readonly failOver: () => Promise<unknown>;
  readonly stop: () => void;
}

export async function startPair(): Promise<Pair> {
  const primary = await startPrimary();
  const url = await createDatabase(primary.url);
  const place = await placeForServer('standby');
  runIn(place, 'pg_basebackup', ['-D', 'data', '-d', primary.url, '-R', '--checkpoint=fast', '--no-sync']);
  const standby = await startIn(place);
  await sqlOn(url, `alter system set synchronous_standby_names = '*'`);
  await sqlOn(url, 'select pg_reload_conf()');
  await until(
    async () => (await sqlOn(url, `select from pg_stat_replication where sync_state = 'sync'`)).length > 0,
  );
  return {
    primary: url,
    standby: withPort(url, place.port),
    failOver: () => primary.control('stop').then(() => standby.control('promote')),
    stop: () => [standby, primary].forEach(({ remove }) => remove()),
  };
}

/** One URL that names the hosts of all of these. */
export function anyOf(...urls: string[]): string {
  const hosts = urls.map((url) => new URL(url).host);
  return (urls[0] as string).replace(hosts[0] as string, hosts.join());
}

interface OwnServer {
  /** Stopping and restarting are crashes. */
  readonly control: (verb: 'start' | 'restart' | 'stop' | 'promote') => Promise<unknown>;
  readonly remove: () => void;
}

function runIn({ options }: Place, program: string, args: readonly string[]): void {
  execFileSync(join(programs ?? '', program), args, { ...options, timeout: 60_000 });
}

async function startPrimary(): Promise<OwnServer & { url: string }> {
  const place = await placeForServer('postgres');
  const password = `pw${randomBytes(8).toString('hex')}`;
  writeFileSync(join(place.folder, 'password'), password);
  const access = ['-U', 'holon', '--pwfile=password', '-A', 'md5'];
  runIn(place, 'initdb', ['-D', 'data', ...access, '-E', 'UTF8', '--no-locale', '--no-sync']);
  return { ...(await startIn(place)), url: `postgres://holon:${password}@127.0.0.1:${place.port}/postgres` };
}

async function startIn(place: Place): Promise<OwnServer> {
  const { folder, port, options } = place;
  const args = ['-D', 'data', '-l', 'log', '-m', 'immediate', '-o', `-p ${port} -h 127.0.0.1 -k ''`];
  const control: OwnServer['control'] = (verb) =>
    promisify(execFile)(join(programs ?? '', 'pg_ctl'), [verb, ...args], { ...options, timeout: 60_000 });
  function remove(): void {
    process.off('exit', remove);
    if (existsSync(join(folder, 'data/postmaster.pid'))) runIn(place, 'pg_ctl', ['stop', ...args]);
    rmSync(folder, { recursive: true, force: true });
  }
  process.once('exit', remove);
  await control('start');
  return { control, remove };
}
