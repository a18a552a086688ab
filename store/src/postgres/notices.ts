/** Tells a store's waiters of commits: its own at once, and those of other processes by LISTEN or, behind a pooler, by polling. */
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Changes, type Watch } from '../changes.ts';
import { selectStamp } from './commit-marks.ts';
import type { Statement } from './held-writes.ts';
import type { Server } from './server.ts';
import type { Session } from './session.ts';

const CHANNEL = 'holon';
/** PostgreSQL's limit, with room for text that is not ASCII. Past it, every waiter is woken. */
const MAX_NOTICE_BYTES = 7900;
/** For a notice that was lost, or a connection that has died in silence. */
const FALLBACK_MS = 5000;
const POLL_MS = 100;
const RECONNECT_PAUSE_MS = 500;

/** Stands for every topic. */
export const ALL_TOPICS = '*';

export class Notices {
  /** Tells this store's own notices and commits from those of others. */
  readonly storeId = crypto.randomUUID();
  readonly #server: Server;
  readonly #changes = new Changes(() => true, FALLBACK_MS);
  /** For each open transaction, what has changed since it began. It may have read before that change, and watch after it. */
  readonly #heard = new Set<Set<string>>();
  readonly #closing = new AbortController();
  #listening: Promise<void> | undefined;

  constructor(server: Server) {
    this.#server = server;
  }

  /** For a transaction that begins. It gives the result to `watch` and `end`. */
  begin(): Set<string> {
    const heard = new Set<string>();
    this.#heard.add(heard);
    return heard;
  }

  end(heard: Set<string>): void {
    this.#heard.delete(heard);
  }

  watch(topic: string, heard: ReadonlySet<string>): Watch {
    this.#listening ??= this.#listen();
    if (heard.has(topic) || heard.has(ALL_TOPICS)) return { changed: Promise.resolve(), stop() {} };
    return this.#changes.watch(topic);
  }

  wake(topics: Iterable<string>): void {
    for (const topic of topics) {
      for (const heard of this.#heard) heard.add(topic);
      if (topic === ALL_TOPICS) this.#changes.wakeAll();
      else this.#changes.wake(topic);
    }
  }

  /** One notice for all that a transaction has announced. */
  statementFor(topics: ReadonlySet<string>): Statement {
    const whole = JSON.stringify([this.storeId, ...topics]);
    const notice =
      Buffer.byteLength(whole) > MAX_NOTICE_BYTES ? JSON.stringify([this.storeId, ALL_TOPICS]) : whole;
    return { sql: `select pg_notify('${CHANNEL}', $1)`, parameters: [notice] };
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#changes.close();
    await this.#listening;
  }

  /** Only once somebody waits. When it ends the waiters look again, and the first to wait once more starts another. */
  async #listen(): Promise<void> {
    const { signal } = this.#closing;
    let session: Session | undefined;
    const hangUp = (): void => void session?.close();
    signal.addEventListener('abort', hangUp);
    try {
      session = await this.#server.connect();
      signal.throwIfAborted();
      await (session.isPooled ? this.#poll(session, signal) : this.#subscribe(session));
    } catch {
      if (session === undefined) await sleep(RECONNECT_PAUSE_MS, undefined, { signal }).catch(() => {});
    }
    signal.removeEventListener('abort', hangUp);
    await session?.close();
    if (signal.aborted) return;
    this.#listening = undefined;
    this.wake([ALL_TOPICS]);
  }

  async #subscribe({ client }: Session): Promise<void> {
    client.on('notification', ({ payload }) => this.#hear(payload));
    // Whatever was read before the subscription took effect has to be read again.
    await Promise.all([
      once(client, 'end'),
      client.query(`listen ${CHANNEL}`).then(() => this.wake([ALL_TOPICS])),
    ]);
  }

  #hear(payload = ''): void {
    try {
      const topics = JSON.parse(payload) as string[];
      if (topics[0] !== this.storeId) this.wake(topics);
    } catch {
      this.wake([ALL_TOPICS]);
    }
  }

  async #poll(session: Session, signal: AbortSignal): Promise<void> {
    for (let seen: unknown; ; await sleep(POLL_MS, undefined, { signal })) {
      if (!this.#changes.watched) continue;
      const { stamp } = await session.lastRow(
        `${session.begin('read')}; ${selectStamp(this.storeId)}; commit`,
      );
      if (stamp !== seen) this.wake([ALL_TOPICS]);
      seen = stamp;
    }
  }
}
