import type { Duplex } from 'node:stream';
import { type Counters, defaultLimits, type Dispatcher, type TransportStatus } from '#protocol';
import {
  addCounters,
  type Channel,
  HolonConnection,
  type HolonConnectionOptions,
  jsonl,
  LINGER_MS,
  StreamChannel,
  zeroCounters,
} from '#transport';

type Kind = TransportStatus['kind'];

/** Every listener's peers, each behind the same `HolonConnection` and gate as stdio. */
export class Connections {
  readonly #open = new Map<
    HolonConnection,
    { readonly kind: Kind; readonly stream: Duplex; readonly closed: Promise<unknown> }
  >();
  readonly #onError: (cause: unknown) => void;
  #ofEnded = zeroCounters();

  constructor(onError: (cause: unknown) => void) {
    this.#onError = onError;
  }

  serve(
    dispatcher: Dispatcher,
    stream: Duplex,
    options: Pick<HolonConnectionOptions, 'kind' | 'token' | 'stranger' | 'remoteScope'>,
    channel: Channel = new StreamChannel(stream, stream, jsonl),
  ): void {
    const serving = { limits: defaultLimits, onError: this.#onError, ...options };
    const connection = new HolonConnection(dispatcher, channel, serving);
    const closed = Promise.all([new Promise((resolve) => stream.once('close', resolve)), connection.done]);
    this.#open.set(connection, { kind: options.kind, stream, closed });
    void connection.done.then(() => {
      if (stream.destroyed) return;
      const linger = setTimeout(() => stream.destroy(), LINGER_MS);
      stream.once('close', () => clearTimeout(linger));
      channel.end();
    });
    void closed.then(() => {
      this.#open.delete(connection);
      this.#ofEnded = addCounters(this.#ofEnded, connection.counters);
    });
  }

  count(kind: Kind): number {
    return [...this.#open.values()].filter((open) => open.kind === kind).length;
  }

  get counters(): Counters {
    return [...this.#open.keys()].reduce((sum, { counters }) => addCounters(sum, counters), this.#ofEnded);
  }

  /** Answers what has been started. A peer that does not take its replies is dropped after a moment. */
  async close(): Promise<void> {
    for (const connection of this.#open.keys()) connection.stop();
    const deadline = setTimeout(() => this.#open.forEach(({ stream }) => stream.destroy()), LINGER_MS);
    await Promise.all([...this.#open.values()].map(({ closed }) => closed));
    clearTimeout(deadline);
  }
}
