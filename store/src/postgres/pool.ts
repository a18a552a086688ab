import { type Database, PostgresConnection } from './connection.ts';
import { cannotConnect, isConnectionError } from './failures.ts';
import type { Server } from './server.ts';

/** After this, all but one of the idle connections are closed. */
const MAX_IDLE_MS = 30_000;

/** A store's connections for transactions. The groups that run at once bound how many there are. */
export class Pool {
  readonly #server: Server;
  readonly #database: Database;
  /** The one that was used last is on top, so that its statements stay prepared and the others can go. */
  #idle: { readonly connection: PostgresConnection; readonly since: number }[] = [];
  readonly #trimming = setInterval(() => this.#trim(), MAX_IDLE_MS).unref();
  #hasConnected = false;

  constructor(server: Server, database: Database) {
    this.#server = server;
    this.#database = database;
  }

  /** Nothing, when there is no database and none may be created. */
  async take(): Promise<PostgresConnection | undefined> {
    for (let idle = this.#idle.pop(); idle; idle = this.#idle.pop()) {
      if (!idle.connection.pipeline.lost) return idle.connection;
      void idle.connection.session.close();
    }
    try {
      const session = await this.#server.open();
      this.#hasConnected = true;
      return session && new PostgresConnection(session, this.#database);
    } catch (error) {
      // At the start, a server that is away is most likely a wrong URL. Later it is most likely restarting.
      throw this.#hasConnected && isConnectionError(error) ? error : cannotConnect(error, this.#server.path);
    }
  }

  giveBack(connection: PostgresConnection): void {
    if (connection.pipeline.lost) void connection.session.close();
    else this.#idle.push({ connection, since: performance.now() });
  }

  async close(): Promise<void> {
    clearInterval(this.#trimming);
    await Promise.all(this.#idle.splice(0).map(({ connection }) => connection.session.close()));
  }

  #trim(): void {
    while (this.#idle.length > 1 && performance.now() - (this.#idle[0]?.since ?? 0) > MAX_IDLE_MS)
      void this.#idle.shift()?.connection.session.close();
  }
}
