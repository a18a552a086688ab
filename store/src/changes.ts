export interface Watch {
  /** Resolves when the topic may have changed. It can do so without cause, so look again. */
  readonly changed: Promise<void>;
  stop(): void;
}

/**
 * SQLite cannot push a commit to another process, so waiters poll for it. The poll reads one counter
 * in shared memory, and at this rate costs well under 1% of a core.
 */
const POLL_MS = 20;

/** Tells waiting reads when to look again. */
export class Changes {
  readonly #watchers = new Map<string, Set<() => void>>();
  readonly #changedElsewhere: () => boolean;
  #poll: NodeJS.Timeout | undefined;

  constructor(changedElsewhere: () => boolean) {
    this.#changedElsewhere = changedElsewhere;
  }

  get watched(): boolean {
    return this.#watchers.size > 0;
  }

  watch(topic: string): Watch {
    const watchers = this.#watchers.get(topic) ?? new Set();
    this.#watchers.set(topic, watchers);
    // Unreferenced: it is the wait's own deadline that keeps a process alive.
    this.#poll ??= setInterval(() => this.#lookElsewhere(), POLL_MS).unref();
    let wake = (): void => {};
    const changed = new Promise<void>((resolve) => watchers.add((wake = resolve)));
    const stop = (): void => {
      if (watchers.delete(wake) && watchers.size === 0) this.#watchers.delete(topic);
    };
    return { changed, stop };
  }

  wake(topic: string): void {
    const watchers = this.#watchers.get(topic);
    if (watchers === undefined) return;
    this.#watchers.delete(topic);
    for (const wake of watchers) wake();
    watchers.clear();
  }

  wakeAll(): void {
    for (const topic of this.#watchers.keys()) this.wake(topic);
  }

  close(): void {
    clearInterval(this.#poll);
    this.#poll = undefined;
  }

  #lookElsewhere(): void {
    if (this.#watchers.size === 0) this.close();
    else if (this.#changedElsewhere()) this.wakeAll();
  }
}
