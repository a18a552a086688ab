export const MAX_EXECUTIONS = 64;
/** How many runs a second are tried again without a sign that anything has changed. It bounds what idling costs. */
export const RETRIES_PER_SECOND = 20;

/** The runs of one kind that the scheduler is executing. */
export class Executions {
  readonly #running = new Map<string, Promise<void>>();
  readonly #execute: (id: string) => Promise<unknown>;
  readonly #onRoom: () => void;
  #hasTurnedAway = false;

  /** `execute` never rejects. `onRoom` is called when a run that was turned away may have a place. */
  constructor(execute: (id: string) => Promise<unknown>, onRoom: () => void) {
    this.#execute = execute;
    this.#onRoom = onRoom;
  }

  /** Those of the runs that can start now, in the order given. */
  admit(ids: readonly string[]): string[] {
    const admitted = ids.filter((id) => !this.#running.has(id)).slice(0, MAX_EXECUTIONS - this.#running.size);
    this.#hasTurnedAway ||= admitted.length < ids.length || admitted.length === MAX_EXECUTIONS;
    return admitted;
  }

  start(id: string, onEnd?: (result: unknown) => void): void {
    const running = this.#execute(id).then((result) => {
      this.#running.delete(id);
      onEnd?.(result);
      if (this.#hasTurnedAway) this.#onRoom();
      this.#hasTurnedAway = false;
    });
    this.#running.set(id, running);
  }

  async ended(): Promise<void> {
    await Promise.all(this.#running.values());
  }
}
