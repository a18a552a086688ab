import type { Duplex } from 'node:stream';
import { RpcError } from '#rpc';

export const AUTH_TIMEOUT_MS = 10_000;
const MAX_MEMBERS = 1024;
const MAX_STRANGERS = 256;
const MAX_WAITING = 2048;
/** While others wait, a stranger has this long, which is many times what a handshake takes. */
const CROWDED_TIMEOUT_MS = 2000;

/** Sockets that have not authenticated have a pool of their own, and wait for a place in it unread, so that they crowd out nobody who has. */
export class Lobby {
  readonly #members = new Set<Duplex>();
  /** Each with the time of its admission, the oldest first. */
  readonly #strangers = new Map<Duplex, number>();
  readonly #waiting = new Map<Duplex, () => Duplex>();
  #sweep: NodeJS.Timeout | undefined;

  /** `serve` is called once there is a place. It returns the socket, or the TLS one that it has laid over it. */
  enter(socket: Duplex, serve: () => Duplex): void {
    socket.on('error', () => {});
    if (this.#waiting.size === MAX_WAITING) return void socket.destroy();
    this.#waiting.set(
      socket.once('close', () => this.#waiting.delete(socket)),
      serve,
    );
    this.#admit();
  }

  /** For a socket that has authenticated. Throws `busy` if there are too many of those. */
  promote(socket: Duplex): void {
    if (!this.#strangers.has(socket)) return;
    if (this.#members.size === MAX_MEMBERS)
      throw new RpcError('busy', `The server already has ${MAX_MEMBERS} remote clients.`);
    this.#strangers.delete(socket);
    this.#members.add(socket);
    this.#admit();
  }

  close(): void {
    clearTimeout(this.#sweep);
    const unwanted = [...this.#waiting.keys(), ...this.#strangers.keys()];
    this.#waiting.clear();
    this.#strangers.clear();
    for (const socket of unwanted) socket.destroy();
  }

  #admit(): void {
    const patienceMs =
      this.#waiting.size > 0 && this.#strangers.size === MAX_STRANGERS ? CROWDED_TIMEOUT_MS : AUTH_TIMEOUT_MS;
    for (const [socket, since] of this.#strangers) {
      if (performance.now() - since < patienceMs) break;
      this.#strangers.delete(socket);
      socket.destroy();
    }
    for (const [socket, serve] of this.#waiting) {
      if (this.#strangers.size === MAX_STRANGERS) break;
      this.#waiting.delete(socket);
      this.#watch(serve());
    }
    if (this.#strangers.size === 0 || this.#sweep) return;
    this.#sweep = setTimeout(() => {
      this.#sweep = undefined;
      this.#admit();
    }, CROWDED_TIMEOUT_MS / 8);
  }

  #watch(socket: Duplex): void {
    this.#strangers.set(socket, performance.now());
    socket
      .on('error', () => socket.destroy())
      .once('close', () => {
        this.#members.delete(socket);
        if (this.#strangers.delete(socket)) this.#admit();
      });
  }
}
