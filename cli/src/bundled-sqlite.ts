/**
 * In the bundle, this stands in for the store's `load-module.ts`. Finding and compiling the dozen files of
 * better-sqlite3 takes an eighth of a start, so the bundle has a copy, for use with that very version.
 */
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import Database from 'better-sqlite3';

declare const BUNDLED_SQLITE_VERSION: string;

export function loadSqlite(): { Database: typeof Database; nativeBinding?: string } {
  const load = createRequire(__filename);
  const folder = load.resolve
    .paths('better-sqlite3')
    ?.map((modules) => join(modules, 'better-sqlite3'))
    .find(existsSync);
  const nativeBinding = folder && join(folder, 'build/Release/better_sqlite3.node');
  const fits =
    nativeBinding &&
    existsSync(nativeBinding) &&
    JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')).version === BUNDLED_SQLITE_VERSION;
  return fits ? { Database, nativeBinding } : { Database: load('better-sqlite3') };
}
