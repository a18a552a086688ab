import type { Backlog } from './backlog.ts';
import type { Driver, OpenOptions } from './driver.ts';
import { describeLocation, isDatabaseUrl } from './location.ts';
import { openSqlite } from './sqlite/driver.ts';

export async function driverFor(location: string, options: OpenOptions, backlog: Backlog): Promise<Driver> {
  return isDatabaseUrl(location)
    ? (await import('./postgres/driver.ts')).openPostgres(location, options, backlog)
    : openSqlite(describeLocation(location), options, backlog);
}
