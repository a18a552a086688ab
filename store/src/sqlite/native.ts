import type Database from 'better-sqlite3';
import { HolonError } from '#protocol';
import { loadSqlite } from './load-module.ts';

export type Sqlite = Database.Database;

export function openSqlite(path: string): Sqlite {
  try {
    const { Database: Native, nativeBinding } = loadSqlite();
    // SQLite's own wait for a lock would block the event loop, so callers retry instead.
    return new Native(path, { timeout: 0, fileMustExist: path !== ':memory:', nativeBinding });
  } catch (error) {
    if (error instanceof Error && error.name === 'SqliteError') throw error;
    throw new HolonError('storage_failed', `The SQLite module cannot be loaded on Node ${process.version}.`, {
      fix: 'Run "npm rebuild better-sqlite3" where Holon is installed, with this Node and with install scripts allowed.',
      cause: error,
    });
  }
}
