import { HolonError } from '#protocol';
import { facts } from './domains/runtime.ts';
import type { Store } from './store.ts';

/** Holon's own transactions last some tens of milliseconds, so a lock that is held this long is stuck. */
const STUCK_LOCK_MS = 2000;
/** A write that is small may still fit on a disk that has just refused an ordinary one. */
const TEST_WRITE_BYTES = 4 * 1024 * 1024;

/** Finds out whether a write would succeed now, so that a process which has made none knows as much as any other. */
export class HealthCheck {
  readonly #store: Store;
  #running: Promise<string[]> | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Empty when all is well. Callers who ask together share one check. */
  faults(): Promise<string[]> {
    return (this.#running ??= this.#check().finally(() => (this.#running = undefined)));
  }

  async #check(): Promise<string[]> {
    const fault = this.#store.placeFault ?? (await this.#writeFault());
    return fault === undefined ? [] : [fault];
  }

  /** It changes nothing: it takes the lock and gives it back, and undoes the write that it tests with. */
  async #writeFault(): Promise<string | undefined> {
    const store = this.#store;
    const stuck = `Another process has held the write lock for ${STUCK_LOCK_MS / 1000} s or more, and may be stopped: ${store.path}`;
    const { lockedOutMs, failure } = store.health;
    // Writes that are waiting are a test already.
    if (lockedOutMs > 0) return lockedOutMs >= STUCK_LOCK_MS ? stuck : failure;
    try {
      await store.queue({ alone: true, lockWaitMs: STUCK_LOCK_MS }).write(async (tx) => {
        if (failure === undefined) return;
        await facts.set(tx, { name: 'writeTest', value: '0'.repeat(TEST_WRITE_BYTES) });
        await facts.delete(tx, { name: 'writeTest' });
      });
      return undefined;
    } catch (error) {
      if (!(error instanceof HolonError)) throw error;
      return error.kind === 'busy' ? stuck : error.message;
    }
  }
}
