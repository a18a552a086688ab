/** The server's time, carried forward by the monotonic clock, so that this machine's own time has no part in it. */
export class ServerClock {
  #originMs = Date.now() - performance.now();

  readonly now = (): Date => new Date(this.#originMs + performance.now());

  /** The server read its clock at some point of the round trip. Moving only as far as that proves keeps this one from jittering. */
  note(serverMs: number, sentAt: number): void {
    this.#originMs = Math.min(Math.max(this.#originMs, serverMs - performance.now()), serverMs - sentAt);
  }
}
