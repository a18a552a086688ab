/** A throw-away PostgreSQL cluster on loopback, or the server that HOLON_TEST_POSTGRES_URL names. */
import { execFile, execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';

const DEBIAN = '/usr/lib/postgresql';
const folders = [
  ...(process.env.PATH ?? '').split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : []),
];
const programs = folders.find((folder) => existsSync(join(folder, 'initdb')));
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

export async function startPostgres(): Promise<Cluster> {
  const own = named ? undefined : await startOwn();
  const admin = named ?? (own?.url as string);
  const made: string[] = [];
  return {
    async database() {
      const name = `holon_test_${randomBytes(6).toString('hex')}`;
      await sqlOn(admin, `create database ${name}`);
      made.push(name);
      return Object.assign(new URL(admin), { pathname: name }).href;
    },
    restart: own?.restart,
    async stop() {
      if (own) own.stop();
      else for (const name of made) await sqlOn(admin, `drop database ${name} with (force)`);
    },
  };
}

async function startOwn(): Promise<{ url: string; restart: () => Promise<unknown>; stop: () => void }> {
  const folder = mkdtempSync(join(tmpdir(), 'holon-postgres-'));
  const [data, password] = [join(folder, 'data'), `pw${randomBytes(8).toString('hex')}`];
  // The server refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, stdio: 'ignore', timeout: 60_000 } as const;
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');

  writeFileSync(join(folder, 'password'), password);
  execFileSync(
    join(programs ?? '', 'initdb'),
    ['-D', data, '-U', 'holon', '--pwfile=password', '-A', 'md5', '-E', 'UTF8', '--no-locale', '--no-sync'],
    options,
  );
  const control = join(programs ?? '', 'pg_ctl');
  const args = (verb: string): string[] => [
    verb,
    '-D',
    data,
    '-l',
    'log',
    '-m',
    'immediate',
    '-o',
    `-p ${port} -h 127.0.0.1 -k ''`,
  ];
  execFileSync(control, args('start'), options);
  function stop(): void {
    process.off('exit', stop);
    execFileSync(control, args('stop'), options);
    rmSync(folder, { recursive: true, force: true });
  }
  process.once('exit', stop);
  return {
    url: `postgres://holon:${password}@127.0.0.1:${port}/postgres`,
    restart: () => promisify(execFile)(control, args('restart'), options),
    stop,
  };
}
