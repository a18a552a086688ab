import { createRequire } from 'node:module';
import type Database from 'better-sqlite3';

interface SqliteModule {
  readonly Database: typeof Database;
  /** Where the compiled part is, if the module is not to search for it. */
  readonly nativeBinding?: string;
}

/** Only when it is needed, so that help, schemas and remote clients work without the compiled part. */
export function loadSqlite(): SqliteModule {
  return { Database: createRequire(import.meta.url)('better-sqlite3') };
}
