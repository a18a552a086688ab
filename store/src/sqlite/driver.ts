import type { Hit } from '../domains/recall.ts';
import type { Driver, OpenOptions } from '../driver.ts';
import { builder, SqliteConnection } from './connection.ts';
import { isLocked, storageFailure } from './failures.ts';
import { fullDisk } from './file-guard.ts';
import { openDatabase } from './open-database.ts';
import { ReaderThread } from './reader-thread.ts';
import { searchStatement } from './search.ts';

export function sqliteDriver(path: string, options: OpenOptions): Driver {
  const inMemory = path === ':memory:';
  const thread = new ReaderThread(path);
  let connection: SqliteConnection | undefined;
  return {
    path,
    remote: false,
    async connect() {
      const db = await openDatabase(path, options);
      return (connection = db && new SqliteConnection(db, options.migrations.length));
    },
    async search(wanted) {
      const { sql, parameters } = searchStatement(builder, wanted);
      // No other thread can reach a database in memory.
      return (await (inMemory && connection ? connection : thread).rows(sql, parameters)) as Hit[];
    },
    placeFault: () => (inMemory ? undefined : fullDisk(path)),
    close: () => thread.close(),
    isTransient: isLocked,
    failure: (error) => storageFailure(error, path),
  };
}
