import { conflict, HolonError } from '#protocol';
import type { Bulk } from './bulk.ts';
import type { OpenOptions } from './driver.ts';
import { databaseNotReady } from './failures.ts';
import { describeLocation, isDatabaseUrl } from './location.ts';
import { migrations } from './migrations/index.ts';
import { sqliteBulk, tablesOf } from './sqlite/bulk.ts';
import type { Sqlite } from './sqlite/native.ts';
import { openDatabase } from './sqlite/open-database.ts';

export interface Copied {
  readonly from: string;
  readonly to: string;
  readonly rows: number;
  readonly tables: Readonly<Record<string, number>>;
  readonly verified: true;
}

const optionsOf = (create: boolean): OpenOptions => ({ create, lockWaitMs: 10_000, migrations });

export async function bulkOf(location: string, write: boolean): Promise<Bulk> {
  if (isDatabaseUrl(location))
    return (await import('./postgres/bulk.ts')).postgresBulk(location, optionsOf(write));
  const db = await openDatabase(describeLocation(location), optionsOf(write));
  if (db === undefined) throw databaseNotReady();
  return sqliteBulk(db, write);
}

/** From one snapshot, in one transaction: the target gets all of it or stays empty. Cursors and ids stay valid. */
export async function copyDatabase(
  from: string,
  to: string,
  onProgress?: (rows: number, of: number) => void,
): Promise<Copied> {
  const blank = (await openDatabase(':memory:', optionsOf(true))) as Sqlite;
  const shapes = tablesOf(blank);
  blank.close();
  const source = await bulkOf(from, false);
  let target: Bulk | undefined;
  try {
    if ((await source.count('facts')) === 0) throw databaseNotReady();
    target = await bulkOf(to, true);
    if ((await target.count('facts')) > 0)
      throw conflict(
        `${describeLocation(to)} is already a database in use.`,
        'Copy into a new file, or an empty database that has not been initialized. Nothing was changed.',
      );
    const tables: Record<string, number> = {};
    for (const { name } of shapes) tables[name] = await source.count(name);
    const total = Object.values(tables).reduce((a, b) => a + b);
    let rows = 0;
    for (const { name, columns, isNumbered } of shapes) {
      for await (const batch of source.rows(name, columns)) {
        await target.insert(name, columns, batch);
        onProgress?.((rows += batch.length), total);
      }
      if (isNumbered) await target.setLastSeq(name, await source.lastSeq(name));
      if ((await target.count(name)) !== tables[name])
        throw new HolonError('storage_failed', `The copy of ${name} has another number of rows.`, {
          fix: 'Nothing was kept. Check the source with "holon doctor".',
        });
    }
    await target.commit();
    return { from: describeLocation(from), to: describeLocation(to), rows: total, tables, verified: true };
  } finally {
    await target?.close();
    await source.close();
  }
}
