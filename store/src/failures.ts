/** The errors that both engines have in common. */
import { HolonError, invalidState, quote } from '#protocol';

export function tooNew(path: string, found: number, supported: number): HolonError {
  return new HolonError(
    'unsupported_version',
    `The database has format ${found}, and this Holon reads up to ${supported}: ${path}`,
    { fix: 'Upgrade Holon. The database was left as it is.', details: { found, supported } },
  );
}

/** Nothing was applied. The scope tells it from a `busy` that a handler or a connection's limit has raised. */
export function databaseBusy(message: string, fix?: string): HolonError {
  return new HolonError('busy', message, { fix, details: { scope: 'database' } });
}

export function lockTimedOut(waitedMs: number, cause?: string): HolonError {
  return databaseBusy(
    `The database was locked by another process, or out of reach, for ${waitedMs} ms.${cause ? ` ${cause}` : ''}`,
    'Nothing was applied. Call again, or end the program that keeps a transaction open.',
  );
}

export function damagedRow(table: string, joinedKey: string, column: string): HolonError {
  // The last part of a key may be empty.
  const key = joinedKey.trimEnd();
  return new HolonError(
    'storage_failed',
    `The row ${quote(key)} of ${table} is damaged: its ${column} is not JSON.`,
    {
      fix: 'Delete it or its goal, repair it with SQL, or restore a backup. "holon doctor" lists such rows.',
      details: { lasting: true, table, id: key, column },
    },
  );
}

export function parseStored(text: string, table: string, key: string, column: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw damagedRow(table, key, column);
  }
}

/** Whether the database is what failed, and not the call. */
export function isDatabaseFailure(error: unknown): error is HolonError {
  return (
    error instanceof HolonError &&
    (error.kind === 'storage_failed' ||
      ((error.kind === 'busy' || error.kind === 'connection_lost') && error.details?.scope === 'database'))
  );
}

/** Whether the same write can succeed later: once the lock is free, the disk has room or the server is back. */
export function isTransient(error: unknown): error is HolonError {
  return isDatabaseFailure(error) && error.details?.lasting !== true;
}

export function databaseNotReady(): HolonError {
  return new HolonError('not_initialized', 'The database has not been initialized.', {
    fix: 'Run "holon initialize" with the same --db, or call runtime/initialize on a local connection.',
    details: { scope: 'database' },
  });
}

export function runtimeClosed(): HolonError {
  return invalidState('The runtime is closed.', 'Open it again with Runtime.open.', {
    state: 'closed',
    allowed: ['open'],
  });
}
