import { HolonError, quote } from '#protocol';
import { databaseBusy } from '../failures.ts';

const codeOf = (error: unknown): string =>
  String((error as { code?: string | number } | undefined)?.code ?? '');

export function isLockTimeout(error: unknown): boolean {
  return codeOf(error) === '55P03';
}

/** Whether a statement failed only because of what another transaction did at the same time. */
export function isClash(error: unknown, besideOthers: boolean): boolean {
  const code = codeOf(error);
  return code === '55P03' || code === '40P01' || (besideOthers && code === '23505');
}

/** With the code of a server that is starting up, since a standby too may take writes in a moment. */
export function inRecovery(): Error {
  const message = 'the server is a standby, or in recovery';
  return Object.assign(new Error(message), { code: '57P03', severity: 'FATAL' });
}

/** The server's or the pooler's own words where it has answered, and otherwise what the system says. */
export function reasonOf(error: unknown): string {
  const { message, severity, reasons } = error as Error & { severity?: string; reasons?: string };
  return reasons ?? (severity ? `${codeOf(error)}, ${quote(message)}` : codeOf(error) || message);
}

/** A connection error that gives each host's reason. */
export function noHostAnswers(failures: ReadonlyMap<string, unknown>): unknown {
  if (failures.size === 1) return [...failures.values()][0];
  const reasons = Array.from(failures, ([host, error]) => `${host}: ${reasonOf(error)}`).join('; ');
  return Object.assign(new Error(reasons), { code: '08001', reasons });
}

/** The server is away, starting, stopping or full, or the connection has broken. */
export function isConnectionError(error: unknown): boolean {
  const message = error instanceof Error && !(error instanceof HolonError) ? error.message : '';
  return (
    /^(08|57P0[1-35]|53300|25P03|E(CONN|PIPE|TIMEDOUT|HOSTUNREACH|NETUNREACH|NOENT|NOTFOUND|AI_AGAIN))/.test(
      codeOf(error),
    ) || /Connection terminated|not queryable|timeout/i.test(codeOf(error) ? '' : message)
  );
}

const causes: readonly [code: RegExp, what: string, fix: string][] = [
  [
    /^28/,
    'The server refused the user or the password',
    'Correct the URL, or set PGPASSWORD. In a URL, percent-encode characters such as @ and /.',
  ],
  [/^3D000/, 'The server has no such database', 'Create it first, with createdb.'],
  [
    /^3F000/,
    'The search_path names no schema that this user can use',
    'Create the schema, or grant USAGE on it.',
  ],
  [
    /^42501/,
    'This user may not do that in the schema',
    'Make it the owner of the database, or grant it CREATE on a schema of its search_path.',
  ],
  [
    /^42P07/,
    'The schema has another program’s table under one of Holon’s names',
    'Give Holon a database or a schema of its own.',
  ],
  [
    /^26000/,
    'The connection’s session was swapped for another',
    'Put the pooler in session mode, or connect to the server directly.',
  ],
  [/^53[0-2]/, 'The server is out of disk or memory', 'Make room, then call again.'],
  [/^25006/, 'The server is read-only', 'Point the URL at the primary.'],
  [/^(XX|58)/, 'The server reports damage or a failing disk', 'See its log.'],
];

/** The library's own error is never the cause that is kept, since one about a URL would quote it. */
function serverFailure(error: unknown, path: string): HolonError | undefined {
  const code = codeOf(error);
  if (isLockTimeout(error))
    return databaseBusy(
      `Another transaction has locked what the call needs, and nothing was applied: ${path}`,
    );
  if (/^(57014|40P01|40001)/.test(code))
    return databaseBusy(`The server cancelled the call (${code}), and nothing was applied: ${path}`);
  const [, what, fix] = causes.find(([pattern]) => pattern.test(code)) ?? [];
  return what === undefined
    ? undefined
    : new HolonError('storage_failed', `${what} (${reasonOf(error)}): ${path}`, { fix, details: { code } });
}

export function cannotConnect(error: unknown, path: string): HolonError {
  if (error instanceof HolonError) return error;
  const noPassword = /password must be/.test((error as Error).message);
  return (
    serverFailure(noPassword ? { code: '28000' } : error, path) ??
    new HolonError('storage_failed', `Cannot connect (${reasonOf(error)}): ${path}`, {
      fix: (error as { severity?: string }).severity
        ? 'Name a primary that takes this user, database and number of connections, or a pooler for one. Through a pooler, choose a schema with ?schema=.'
        : 'Check the host and the port, that the server runs, and the URL’s sslmode and sslrootcert.',
    })
  );
}

export function malformedUrl(path: string): HolonError {
  return new HolonError('invalid_params', `Not a PostgreSQL URL: ${path}`, {
    fix: 'Write it like postgres://user:password@host:5432/database, with characters such as @, / and # percent-encoded.',
  });
}

/** The typed error for a fault of the database. Anything else is a bug, and is left as it is. */
export function typedFailure(error: unknown, path: string): unknown {
  if (error instanceof HolonError) return error;
  return isConnectionError(error) ? lostBeforeCommit(path) : (serverFailure(error, path) ?? error);
}

export function copyCutOff(error: unknown, path: string): HolonError {
  return (
    serverFailure(error, path) ??
    new HolonError('storage_failed', `The copy was cut off (${reasonOf(error)}): ${path}`, {
      fix: 'The target has all of it or none. Copy again: a target that has it all is refused.',
    })
  );
}

function lostBeforeCommit(path: string): HolonError {
  return databaseBusy(`The connection to the database was lost, and nothing was applied: ${path}`);
}

export function lostDuringCommit(path: string): HolonError {
  return new HolonError(
    'connection_lost',
    `The connection to the database was lost during a commit: ${path}`,
    {
      fix: 'The write may have been applied. Repeat it with the same operationId to be sure.',
      details: { scope: 'database' },
    },
  );
}
