import { HolonError } from '#protocol';

function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : '';
}

/** Another process holds a lock that it will soon give up. */
export function isLocked(error: unknown): boolean {
  return /^SQLITE_(BUSY|PROTOCOL)/.test(codeOf(error));
}

const RESTORE = 'Restore the database from a backup, or point --db at another file.';
const PERMIT = 'Check that this user may write the database, its folder, and the -wal and -shm files in it.';
const FREE = 'Free some space on the database’s disk, then call again.';

const causes: readonly [code: RegExp, what: string, fix: string][] = [
  [/^(SQLITE_FULL|ENOSPC|EDQUOT)/, 'The disk is full', FREE],
  [/^SQLITE_IOERR/, 'The disk refused a read or a write', FREE],
  [/^SQLITE_CORRUPT/, 'The database is damaged', RESTORE],
  [/^(SQLITE_READONLY|SQLITE_PERM|EROFS|EACCES|EPERM)/, 'The database cannot be written', PERMIT],
  [/^(SQLITE_CANTOPEN|ENOTDIR|ENOENT|EEXIST|ENAMETOOLONG|ELOOP)/, 'The database cannot be opened', PERMIT],
];

/** The typed error for a fault of the disk or the file. Anything else is a bug, and is left as it is. */
export function storageFailure(error: unknown, path: string): HolonError | undefined {
  const code = codeOf(error);
  if (code === 'SQLITE_NOTADB') return notHolon(path);
  const [, what, fix] = causes.find(([pattern]) => pattern.test(code)) ?? [];
  if (what === undefined) return undefined;
  return new HolonError('storage_failed', `${what} (${code}): ${path}`, {
    fix,
    details: code.startsWith('SQLITE_CORRUPT') ? { code, lasting: true } : { code },
    cause: error,
  });
}

export function notHolon(path: string): HolonError {
  return new HolonError('storage_failed', `Not a Holon database: ${path}`, {
    fix: 'Point --db at a Holon database, or at a file that does not exist yet. This one was left as it is.',
  });
}
