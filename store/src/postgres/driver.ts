import { setTimeout as sleep } from 'node:timers/promises';
import type { Backlog } from '../backlog.ts';
import type { Hit, Wanted } from '../domains/recall.ts';
import type { Driver, OpenOptions } from '../driver.ts';
import { databaseNotReady } from '../failures.ts';
import { ServerClock } from './clock.ts';
import type { CommitMarks } from './commit-marks.ts';
import { searchStatement } from './dialect.ts';
import { isConnectionError, isLockTimeout, typedFailure } from './failures.ts';
import { PostgresGroups } from './groups.ts';
import { Notices } from './notices.ts';
import { Pool } from './pool.ts';
import { Server } from './server.ts';
import type { Session } from './session.ts';

const RECONNECT_PAUSE_MS = 100;

export async function openPostgres(url: string, options: OpenOptions, backlog: Backlog): Promise<Driver> {
  const server = new Server(url, options);
  const { path } = server;
  const [notices, clock] = [new Notices(server), new ServerClock()];

  async function landed(marks: CommitMarks, begunAtMs: number): Promise<boolean | undefined> {
    const deadline = performance.now() + options.lockWaitMs;
    for (; performance.now() < deadline; await sleep(RECONNECT_PAUSE_MS)) {
      let session: Session | undefined;
      try {
        session = await server.connect();
        return await marks.landed(session, begunAtMs);
      } catch (error) {
        if (!isLockTimeout(error) && !isConnectionError(error)) break;
      } finally {
        await session?.close();
      }
    }
    return undefined;
  }

  const pool = new Pool(server, { path, formatVersion: options.migrations.length, notices, clock, landed });
  const first = await pool.take().catch((error: unknown) => pool.close().then(() => Promise.reject(error)));
  if (first) pool.giveBack(first);

  /** Searches take turns, so that a burst of them uses one connection at a time. */
  let searching: Promise<unknown> = Promise.resolve();

  async function search(wanted: Wanted): Promise<Hit[]> {
    const session = await server.open();
    if (session === undefined) throw databaseNotReady();
    const { sql, parameters } = searchStatement(wanted);
    try {
      await session.client.query(session.begin('read'));
      const { rows } = await session.client.query(sql, [...parameters]);
      await session.client.query('commit');
      return rows;
    } finally {
      await session.close();
    }
  }

  return {
    path,
    clock: clock.now,
    groups: new PostgresGroups(path, backlog, pool),
    search(wanted) {
      const hits = searching
        .then(() => search(wanted))
        .catch((error: unknown) => Promise.reject(typedFailure(error, path)));
      searching = hits.catch(() => {});
      return hits;
    },
    async close() {
      await Promise.all([notices.close(), pool.close()]);
    },
  };
}
