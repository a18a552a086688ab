/** What is done to a SQLite file as a whole, on a connection of its own. */
import { closeSync, fsyncSync, openSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isLocked, storageFailure } from './failures.ts';
import { openSqlite, type Sqlite } from './native.ts';

const MAX_FAULTS = 5;

function using<Result>(path: string, use: (db: Sqlite) => Result): Result {
  let db: Sqlite | undefined;
  try {
    db = openSqlite(path);
    db.pragma('busy_timeout = 10000');
    return use(db);
  } catch (error) {
    throw storageFailure(error, path) ?? error;
  } finally {
    db?.close();
  }
}

/** Also shows that the native module loads. */
export function sqliteVersion(): string {
  return using(':memory:', (db) => db.prepare('select sqlite_version()').pluck().get() as string);
}

/** Nothing, for a sound database. */
export function integrityFaults(path: string): string[] {
  return using(path, (db) => {
    const faults = db.prepare(`PRAGMA integrity_check(${MAX_FAULTS})`).pluck().all() as string[];
    const orphans = (db.pragma('foreign_key_check') as { table: string }[]).slice(0, MAX_FAULTS);
    return [
      ...faults.filter((fault) => fault !== 'ok'),
      ...orphans.map(({ table }) => `A row of ${table} has no owner.`),
    ];
  });
}

/** Copies one snapshot into a new private file. Writers go on meanwhile, and cannot make it start again. */
export function snapshotInto(path: string, copy: string): void {
  const file = openSync(copy, 'wx', 0o600);
  try {
    using(path, (db) => db.prepare('VACUUM INTO ?').run(copy));
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

/** A lock that the system releases when its process ends, however that happens. Nothing if another has it. */
export async function takeFileLock(path: string): Promise<(() => void) | undefined> {
  // Not opened if it is there: closing any handle of a file gives up the locks that this process has on it.
  if (!statSync(path, { throwIfNoEntry: false })) closeSync(openSync(path, 'a', 0o600));
  const db = openSqlite(path);
  // A few tries, since `isFileLocked` holds it for a moment too.
  for (let tries = 0; tries < 10; tries++, await sleep(20)) {
    try {
      db.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
      return () => void db.close();
    } catch (error) {
      if (!isLocked(error)) throw storageFailure(error, path) ?? error;
    }
  }
  db.close();
  return undefined;
}

export function isFileLocked(path: string): boolean {
  if (!statSync(path, { throwIfNoEntry: false })) return false;
  const db = openSqlite(path);
  try {
    db.pragma('user_version');
    return false;
  } catch (error) {
    return isLocked(error);
  } finally {
    db.close();
  }
}
