import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { withPort } from './servers.ts';

/** A network between a client and its database, which a test can make slow or unreliable. */
export interface Relay {
  readonly url: string;
  /** Asked for each new connection: after how many bytes, in both directions together, it breaks. */
  lifetime: () => number;
  /** Whether a connection that breaks is left open and silent, as when a machine vanishes. */
  vanishes: boolean;
  /** Added to each round trip. Change it only while nothing is on its way. */
  delayMs: number;
  readonly cuts: number;
  /** How often a client has sent something after it was last answered. */
  readonly roundTrips: number;
  /** Breaks every connection now. */
  cut(): void;
  close(): Promise<void>;
}

export async function relayTo(url: string): Promise<Relay> {
  const target = new URL(url);
  const sockets = new Set<Socket>();
  const breakers = new Set<() => void>();
  const server = createServer({ noDelay: true, allowHalfOpen: true }, (near) => {
    const far = connect({ host: target.hostname, port: Number(target.port || 5432), noDelay: true });
    let left = relay.lifetime();
    function cut(): void {
      if (!breakers.delete(cut)) return;
      left = 0;
      far.end();
      if (relay.vanishes) return;
      // Both ways in which a connection can end, since a client meets them in different places.
      if (relay.cuts++ % 2 === 0) near.end();
      else near.resetAndDestroy();
    }
    breakers.add(cut);
    let isAnswered = true;
    // A client that is killed may end with a reset.
    near.on('close', () => far.end());
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      sockets.add(from);
      from.on('error', () => {}).on('close', () => sockets.delete(from));
      // Only answers are held back, which takes half as many timers.
      const carry = (arrive: () => unknown): unknown =>
        from === far && relay.delayMs > 0 ? setTimeout(arrive, relay.delayMs) : arrive();
      from.on('end', () => carry(() => (breakers.delete(cut) || !relay.vanishes) && to.end()));
      from.on('data', (bytes: Buffer) =>
        carry(() => {
          if (from === near && isAnswered) relay.roundTrips++;
          isAnswered = from === far;
          // What falls due together goes in one packet, which keeps the relay's own cost down.
          if (from === far && relay.delayMs > 0 && !to.writableCorked) {
            to.cork();
            setImmediate(() => to.uncork());
          }
          if (left > 0) to.write(bytes.subarray(0, left));
          if ((left -= bytes.length) <= 0) cut();
        }),
      );
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const relay = {
    url: withPort(url, (server.address() as AddressInfo).port),
    lifetime: () => Number.POSITIVE_INFINITY,
    vanishes: false,
    delayMs: 0,
    cuts: 0,
    roundTrips: 0,
    cut: () => breakers.forEach((cut) => cut()),
    async close() {
      for (const socket of sockets) socket.destroy();
      await once(server.close(), 'close');
    },
  };
  return relay;
}
