import { setMaxListeners } from 'node:events';
import { Context, type Services, type Transactions, writeInSlices } from '#engine';
import { finishAnyGoalChange } from '#features/sessions/index';
import { sweepEndedRuns } from '#features/workflows/index';
import { defaultLimits } from '#protocol';
import {
  databaseNotReady,
  endedRuns,
  facts,
  type Footprint,
  receipts,
  type Store,
  type Traits,
  type Transaction,
  unfinishedGoal,
} from '#store';
import { features } from './features.ts';

export async function hasLeftovers(tx: Transaction): Promise<boolean> {
  return (await unfinishedGoal(tx, {})).length + (await endedRuns.any(tx, {})).length > 0;
}

async function finishAnyLeftover(context: Context): Promise<true | undefined> {
  return (await finishAnyGoalChange(context)) && ((await sweepEndedRuns(context)) || undefined);
}

function traitsOf(footprint: Footprint | undefined): Traits | undefined {
  return footprint && { touches: () => footprint };
}

/** The state that all the sessions of one runtime share. */
export class Core {
  readonly store: Store;
  readonly services: Services;
  readonly #closing = new AbortController();
  /** Calls that outlive their first transaction, which closing has to wait for. */
  readonly #longCalls = new Set<Promise<unknown>>();
  /** Safe to remember across processes, because a database never goes back to uninitialized. */
  #ready = false;
  /** A process may have died halfway through deleting a goal, or through cancelling its runs or a run's children. */
  #hasLeftovers = false;
  #finishing: Promise<unknown> | undefined;
  #isWantedAgain = false;

  constructor(store: Store, services: Services) {
    this.store = store;
    this.services = services;
    setMaxListeners(0, this.#closing.signal);
    store.readAheadWith((footprints, tx) => this.#readAhead(footprints, tx));
  }

  get ready(): boolean {
    return this.#ready;
  }

  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  async #readAhead(footprints: readonly Footprint[], tx: Transaction): Promise<void> {
    const operationIds = footprints.flatMap(({ operationId }) => operationId ?? []);
    const context = new Context(tx, defaultLimits, this.services);
    const ofFeatures = features.map(async ({ readAhead }) => readAhead?.(footprints, context));
    await Promise.all([...ofFeatures, receipts.fetch(tx, operationIds)]);
  }

  async checkReady(tx: Transaction): Promise<void> {
    if (!(await facts.get(tx, 'initializedAt'))) throw databaseNotReady();
    this.#hasLeftovers = await hasLeftovers(tx);
    tx.afterCommit(() => (this.#ready = true));
  }

  /** Only a process that writes takes up what another has left. */
  beforeWrite(): void {
    if (this.#hasLeftovers) this.finishLeftovers();
  }

  finishLeftovers(): void {
    // Work that comes meanwhile may have been missed, so it gets a round of its own.
    this.#isWantedAgain = this.#finishing !== undefined;
    if (this.#finishing || this.closing.aborted) return;
    this.#hasLeftovers = false;
    this.#finishing = this.track(
      this.transactions().write((context) => writeInSlices(context, finishAnyLeftover)),
    )
      // The database is failing, which every other write reports. The next one tries this again.
      .catch(() => (this.#hasLeftovers = true))
      .finally(() => {
        this.#finishing = undefined;
        if (this.#isWantedAgain && !this.#hasLeftovers) this.finishLeftovers();
      });
  }

  /** On a queue of their own, so that no caller who has stopped reading can stall them. */
  transactions(queue = this.store.queue()): Transactions {
    const contextOf = (tx: Transaction): Context => new Context(tx, defaultLimits, this.services);
    return {
      read: (work) => queue.read((tx) => work(contextOf(tx))),
      write: (work, footprint) => queue.write((tx) => work(contextOf(tx)), traitsOf(footprint)),
      writeIfNeeded: (work, footprint) =>
        queue.writeIfNeeded((tx) => work(contextOf(tx)), traitsOf(footprint)),
    };
  }

  track<Result>(call: Promise<Result>): Promise<Result> {
    this.#longCalls.add(call);
    return call.finally(() => this.#longCalls.delete(call));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.store.drain();
    while (this.#longCalls.size > 0) await Promise.allSettled(this.#longCalls);
    await this.store.close();
  }
}
