import type { Driver, OpenOptions } from './driver.ts';
import { describeLocation, isDatabaseUrl } from './location.ts';
import { sqliteDriver } from './sqlite/driver.ts';

export async function driverFor(location: string, options: OpenOptions): Promise<Driver> {
  return isDatabaseUrl(location)
    ? (await import('./postgres/driver.ts')).postgresDriver(location, options)
    : sqliteDriver(describeLocation(location), options);
}
