/** The errors that both engines have in common. */
import { HolonError } from '#protocol';

export function tooNew(path: string, found: number, supported: number): HolonError {
  return new HolonError(
    'unsupported_version',
    `The database has format ${found}, and this Holon reads up to ${supported}: ${path}`,
    { fix: 'Upgrade Holon. The database was left as it is.', details: { found, supported } },
  );
}

export function lockTimedOut(waitedMs: number): HolonError {
  return new HolonError(
    'busy',
    `The database was locked by another process, or out of reach, for ${waitedMs} ms.`,
    {
      fix: 'Nothing was applied. Call again, or end the program that keeps a transaction open.',
    },
  );
}

export function databaseNotReady(): HolonError {
  return new HolonError('not_initialized', 'The database has not been initialized.', {
    fix: 'Run "holon initialize" with the same --db, or call runtime/initialize on a local connection.',
    details: { scope: 'database' },
  });
}
