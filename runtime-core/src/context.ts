import { v7 } from 'uuid';
import type { Awaitable, Handlers, JsonObject, Limits } from '#protocol';
import type { Access, Health, RecordTable, Transaction, Watch } from '#store';
import type { Listed } from './capabilities/capability.ts';
import type { Configuration } from './config/load-configuration.ts';

/** What every call of one runtime shares. */
export interface Services {
  readonly now: () => string;
  readonly health: () => Health;
  readonly configuration: Configuration;
  /** Built in, configured or the embedder's. Those of skills are in the database. */
  readonly capabilities: ReadonlyMap<string, Listed>;
  readonly workingDirectory: string;
  /** Where Rust tools are built and kept. Its name keeps `fs/*` out of it. */
  readonly toolsFolder: string;
  /** The database and the files that decide what may run, which no capability may touch. */
  readonly ownFiles: readonly string[];
}

/** What a handler gets that runs outside any transaction. */
export interface Execution {
  /** The caller has cancelled. */
  readonly signal: AbortSignal;
  /** The connection is ending, so nothing should wait any more. */
  readonly ending: AbortSignal;
  /** The process is stopping, so nothing new should start. */
  readonly stopping: AbortSignal;
  readonly services: Services;
  /** Each of these is a transaction of its own. */
  readonly call: (name: string, params: unknown) => Promise<unknown>;
  readonly read: <Result>(work: (context: Context) => Awaitable<Result>) => Promise<Result>;
  readonly write: <Result>(work: (context: Context) => Awaitable<Result>) => Promise<Result>;
}

/** What the attempts of one call with `waitMs` share. */
export interface Wait {
  mayGoOn: boolean;
  subject?: unknown;
}

export interface Waiting {
  readonly watch: Watch;
  /** Laid over the params of the next attempt. */
  readonly resumeWith: JsonObject | undefined;
  /** When the answer changes by the clock alone. */
  readonly changesInMs: number | undefined;
}

/** All that a handler may touch: its transaction, a clock and an id source. */
export class Context implements Access {
  readonly tx: Transaction;
  readonly limits: Limits;
  readonly services: Services;
  /** The goal whose text the result may hold, so that deleting the goal can erase the receipt. */
  goalId: string | undefined;
  /** What an `operationId` keeps in place of the result, or `false` for no receipt at all. */
  receipt: JsonObject | false | undefined;
  waiting: Waiting | undefined;
  readonly #wait: Wait | undefined;
  #now: string | undefined;

  constructor(tx: Transaction, limits: Limits, services: Services, wait?: Wait) {
    this.tx = tx;
    this.limits = limits;
    this.services = services;
    this.#wait = wait;
  }

  /** One instant for the whole call. */
  get now(): string {
    return (this.#now ??= this.services.now());
  }

  /** The fields that every new record takes from its params and the clock. */
  stamp(params: { id?: string; metadata?: JsonObject }): {
    id: string;
    metadata: JsonObject | null;
    createdAt: string;
  } {
    return { id: params.id ?? v7(), metadata: params.metadata ?? null, createdAt: this.now };
  }

  /** Ends a wait with `not_found` once its record has been deleted, even if another has taken the id. */
  async pin(table: Pick<RecordTable<never>, 'identity' | 'notFound'>, id: string): Promise<void> {
    if (this.#wait === undefined) return;
    const identity = await table.identity(this, id);
    if ((this.#wait.subject ??= identity) !== identity) throw table.notFound(id);
  }

  /** Marks a result as "nothing yet". With `waitMs`, the handler runs again when the topic changes. */
  waitFor(topic: string, resumeWith?: JsonObject, changesInMs?: number): void {
    if (this.#wait?.mayGoOn) this.waiting = { watch: this.tx.watch(topic), resumeWith, changesInMs };
  }
}

export type DomainHandlers<Table> = {
  readonly [Name in keyof Table]: Handlers<
    Table,
    Table[Name] extends { effect: 'execute' } ? Execution : Context
  >[Name];
};

const sliced = new WeakSet<object>();

/** For a read that is too long for one transaction. It runs as an `execute` does, and opens short ones of its own. */
export function inSlices<Params, Result>(
  handler: (params: Params, execution: Execution) => Promise<Result>,
): (params: Params, context: Context) => Promise<Result> {
  sliced.add(handler);
  return handler as never;
}

export function runsInSlices(handler: object): boolean {
  return sliced.has(handler);
}
