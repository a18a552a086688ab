import type { Driver, OpenOptions } from './driver.ts';
import { describeLocation, isDatabaseUrl } from './location.ts';
import { SqliteConnection } from './sqlite/connection.ts';
import { isLocked, storageFailure } from './sqlite/failures.ts';
import { openDatabase } from './sqlite/open-database.ts';

export async function driverFor(location: string, options: OpenOptions): Promise<Driver> {
  if (isDatabaseUrl(location))
    return (await import('./postgres/driver.ts')).postgresDriver(location, options);
  const path = describeLocation(location);
  return {
    path,
    remote: false,
    async connect() {
      const db = await openDatabase(path, options);
      return db && new SqliteConnection(db, options.migrations.length);
    },
    isPassing: isLocked,
    failure: (error) => storageFailure(error, path),
  };
}
