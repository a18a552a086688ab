import type { QueryResult } from 'pg';
import { encodeText } from './dialect.ts';
import { isConnectionError } from './failures.ts';
import type { Statement } from './held-writes.ts';
import type { Session } from './session.ts';

/** Sends a session's statements without waiting for the answers to earlier ones, and those of one turn in one packet. */
export class Pipeline {
  /** The first failure. It has doomed the transaction, whatever the handler that met it went on to throw or return. */
  fault: unknown;
  /** It cannot be used again. */
  lost = false;
  readonly #session: Session;
  readonly #names = new Map<string, string>();
  #latest: Promise<unknown> = Promise.resolve();
  #isCorked = false;

  constructor(session: Session) {
    this.#session = session;
    const lose = (): void => void (this.lost = true);
    session.client.on('error', lose).on('end', lose);
  }

  query(text: string, parameters: readonly unknown[], rowMode?: 'array'): Promise<QueryResult> {
    const { client, isPooled } = this.#session;
    let name = this.#names.get(text);
    if (name === undefined && !isPooled) this.#names.set(text, (name = `holon${this.#names.size}`));
    return this.#send(() =>
      client.query({ name, text, values: parameters.map(encodeText), rowMode } as never),
    );
  }

  /** A failure shows only as the `fault`. */
  post(statements: readonly Statement[]): void {
    for (const { sql, parameters } of statements) this.query(sql, parameters).catch(() => {});
  }

  command(text: string): Promise<QueryResult> {
    return this.#send(() => this.#session.client.query(text));
  }

  /** Waits for every answer, and throws the fault if there is one. */
  async drained(): Promise<void> {
    await this.#latest.catch(() => {});
    if (this.fault) throw this.fault;
  }

  /** Runs a command that makes a doomed transaction usable again, and returns what had doomed it. */
  async recover(command: string): Promise<unknown> {
    await this.command(command);
    const { fault } = this;
    this.fault = undefined;
    return fault;
  }

  fail(error: unknown): never {
    this.lost ||= isConnectionError(error);
    throw (this.fault ??= error);
  }

  sendNow(): void {
    if (this.#isCorked) this.#session.client.connection.stream.uncork();
    this.#isCorked = false;
  }

  #send<Result>(send: () => Promise<Result>): Promise<Result> {
    if (!this.#isCorked) {
      this.#isCorked = true;
      this.#session.client.connection.stream.cork();
      process.nextTick(() => this.sendNow());
    }
    const running = send().catch((error: unknown) => this.fail(error));
    this.#latest = running;
    return running;
  }
}
