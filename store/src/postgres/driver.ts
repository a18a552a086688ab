import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from 'pg';
import { HolonError } from '#protocol';
import { Changes } from '../changes.ts';
import type { Hit, Wanted } from '../domains/recall.ts';
import type { Driver, OpenOptions } from '../driver.ts';
import { databaseNotReady } from '../failures.ts';
import { describeLocation } from '../location.ts';
import { CommitMarks } from './commit-marks.ts';
import { PostgresConnection } from './connection.ts';
import { searchStatement } from './dialect.ts';
import {
  cannotConnect,
  isConnectionError,
  isLockTimeout,
  lostBeforeCommit,
  serverFailure,
} from './failures.ts';
import { disconnect, openClient, WRITE_LOCK } from './open-client.ts';

/** Fallback poll for missed NOTIFYs and dead connections. */
const POLL_MS = 5000;
const RECONNECT_PAUSE_MS = 100;

const isTransient = (error: unknown): boolean => isLockTimeout(error) || isConnectionError(error);

export function postgresDriver(url: string, options: OpenOptions): Driver {
  const path = describeLocation(url);
  // Anchored to the monotonic clock, so that this machine's own time has no part in it.
  let originMs = Date.now() - performance.now();
  let hasConnected = false;
  const marks = new CommitMarks();

  async function askUntil(deadline: number, begunAtMs: number): Promise<boolean | undefined> {
    for (; performance.now() < deadline; await sleep(RECONNECT_PAUSE_MS)) {
      let client: Client | undefined;
      try {
        client = await openClient(url, { ...options, create: false });
        await client?.query(`begin; set local lock_timeout = '1s'; select ${WRITE_LOCK}`);
        return client && (await marks.landed(client, begunAtMs));
      } catch (error) {
        if (!isTransient(error)) break;
      } finally {
        if (client) await disconnect(client);
      }
    }
    return undefined;
  }

  /** Searches take turns, so that a burst of them uses one connection at a time. */
  let searching: Promise<unknown> = Promise.resolve();

  async function search(wanted: Wanted): Promise<Hit[]> {
    const client = await openClient(url, { ...options, create: false });
    if (client === undefined) throw databaseNotReady();
    const { sql, parameters } = searchStatement(wanted);
    return (await client.query(sql, [...parameters]).finally(() => disconnect(client))).rows;
  }

  const shared = {
    path,
    formatVersion: options.migrations.length,
    changes: new Changes(() => true, POLL_MS),
    marks,
    landed: (begunAtMs: number) => askUntil(performance.now() + options.lockWaitMs, begunAtMs),
    setTime(ms: number): void {
      originMs = ms - performance.now();
    },
  };
  return {
    path,
    remote: true,
    clock: () => new Date(originMs + performance.now()),
    async connect() {
      try {
        const client = await openClient(url, options);
        hasConnected = true;
        return client && new PostgresConnection(client, shared);
      } catch (error) {
        // At the start, a server that is away is most likely a wrong URL. Later it is most likely restarting.
        if (!hasConnected || !isConnectionError(error)) throw cannotConnect(error, path);
        await sleep(RECONNECT_PAUSE_MS);
        throw error;
      }
    },
    search(wanted) {
      const hits = searching.then(() => search(wanted));
      searching = hits.catch(() => {});
      return hits;
    },
    isTransient,
    failure: (error) =>
      error instanceof HolonError
        ? undefined
        : isConnectionError(error)
          ? lostBeforeCommit(path)
          : serverFailure(error, path),
  };
}
