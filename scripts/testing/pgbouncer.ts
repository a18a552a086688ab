/** A throw-away PgBouncer in transaction mode, in front of every database of one server. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { sqlOn, withoutPostgres } from './postgres.ts';
import { until } from './scratch.ts';
import { placeForServer, withPort } from './servers.ts';

const program = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin']
  .map((folder) => join(folder, 'pgbouncer'))
  .find((path) => existsSync(path));

/** For a test's `skip`. */
export const withoutPgBouncer: string | false =
  withoutPostgres || (!process.env.CI && !program && 'PgBouncer is not installed');

export interface Pooler {
  /** The same database, through the pooler. */
  readonly urlOf: (url: string) => string;
  readonly stop: () => Promise<void>;
}

export async function startPgBouncer(
  url: string,
  settings: Readonly<Record<string, number>> = {},
): Promise<Pooler> {
  const { hostname, port: serverPort, username, password } = new URL(url);
  const { folder, port, options } = await placeForServer('pgbouncer');
  const all = {
    listen_addr: '127.0.0.1',
    listen_port: port,
    unix_socket_dir: '',
    auth_type: 'md5',
    auth_file: 'users',
    pool_mode: 'transaction',
    // Few sessions, taken in turn, so that nothing which is left in one is found again by luck.
    default_pool_size: 4,
    server_round_robin: 1,
    ...settings,
  };
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}`);
  writeFileSync(
    join(folder, 'users'),
    `"${decodeURIComponent(username)}" "${decodeURIComponent(password)}"\n`,
  );
  writeFileSync(
    join(folder, 'pgbouncer.ini'),
    ['[databases]', `* = host=${hostname} port=${serverPort || 5432}`, '[pgbouncer]', ...lines, ''].join(
      '\n',
    ),
  );
  const child = spawn(program ?? 'pgbouncer', ['pgbouncer.ini'], options);
  const exited = once(child, 'exit');
  function remove(): void {
    child.kill('SIGKILL');
    rmSync(folder, { recursive: true, force: true });
  }
  process.once('exit', remove);
  await until(() => sqlOn(withPort(url, port), 'select').then(Boolean, () => false));
  return {
    urlOf: (direct) => withPort(direct, port),
    async stop() {
      process.off('exit', remove);
      remove();
      await exited;
    },
  };
}
