import { isUtf8 } from 'node:buffer';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { type JsonObject, stringifyJson } from '#protocol';
import { check, Failure, show, Transcript } from '../failure.ts';
import { Mailbox } from '../mailbox.ts';
import { mismatch, unorderedMismatch } from '../match.ts';
import { ServerProcess } from '../server-process.ts';
import { splitFrames } from '../split-frames.ts';

/** One client under test, between the driver that tells it what to call and the server that the runner plays. */
export class Scene {
  readonly transcript = new Transcript();
  readonly token = randomBytes(16).toString('hex');
  /** How many times the client has connected. */
  connections = 0;
  driver: ServerProcess | undefined;
  readonly #server = createServer({ noDelay: true });
  #socket: Socket | undefined;
  #frames = new Mailbox<Buffer>();

  async start(command: readonly string[]): Promise<void> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    const url = `tcp://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    this.driver = new ServerProcess([...command, url], { token: this.token }, 'driver', this.transcript);
    const connected = new Promise<void>((resolve) =>
      this.#server.on('connection', (socket) => {
        if (++this.connections > 1) return void socket.destroy();
        [this.#socket, this.#frames] = [socket, splitFrames(socket, undefined)];
        resolve();
      }),
    );
    await Promise.race([connected, this.driver.exitCode]);
    if (this.#socket === undefined) throw new Failure('The driver ended before it had connected.');
  }

  /** Gives the driver its commands. */
  tell(...commands: readonly object[]): void {
    for (const line of commands.map(stringifyJson)) {
      this.transcript.add('driver', '->', line);
      this.driver?.child.stdin.write(`${line}\n`);
    }
  }

  /** Reads one line from the driver for each pattern, in any order. */
  async hear(...patterns: readonly object[]): Promise<void> {
    const heard: unknown[] = [];
    while (heard.length < patterns.length)
      heard.push(this.#parse('driver', await this.driver?.stdout.take()));
    check(unorderedMismatch(patterns, heard));
  }

  /** The client's next message, which has to fit the pattern. Credits are optional, so they are passed over. */
  async receive(pattern: object): Promise<JsonObject> {
    const message = this.#parse('client', await this.#frames.take());
    if (message.method === '$/credit') return this.receive(pattern);
    check(mismatch({ jsonrpc: '2.0', ...pattern }, message));
    return message;
  }

  /** Has the driver make a call, and returns the id under which that arrives. */
  async request(command: JsonObject): Promise<unknown> {
    this.tell(command);
    const { id } = await this.receive({
      method: command.call ?? command.stream,
      ...(command.params !== undefined && { params: command.params }),
    });
    if (typeof id !== 'string' && typeof id !== 'number')
      throw new Failure('A request needs a string or a number as its id.');
    return id;
  }

  send(...messages: readonly object[]): Promise<void> {
    return this.sendRaw(messages.map(frameOf).join(''));
  }

  async sendRaw(text: string, chunkBytes = Infinity): Promise<void> {
    for (const line of text.trimEnd().split('\n')) this.transcript.add('client', '->', line);
    for (let rest = Buffer.from(text); rest.length > 0; rest = rest.subarray(chunkBytes)) {
      this.#socket?.write(rest.subarray(0, chunkBytes));
      // A pause, or the pieces would be joined again before the client reads them.
      await (chunkBytes < text.length ? sleep(1) : nextTurn());
    }
  }

  hangUp(how: 'end' | 'reset'): void {
    this.transcript.add('client', '!!', `the server’s socket: ${how}`);
    if (how === 'end') this.#socket?.end();
    else this.#socket?.resetAndDestroy();
  }

  async strike(): Promise<void> {
    this.driver?.kill();
    this.#socket?.destroy();
    this.#server.close();
    await this.driver?.exitCode;
  }

  #parse(who: string, bytes: Buffer | undefined): JsonObject {
    if (bytes === undefined) throw new Failure(`The ${who} ended while a message was due.`);
    this.transcript.add(who, '<-', bytes.toString());
    try {
      if (isUtf8(bytes)) return Object(JSON.parse(bytes.toString()));
    } catch {
      // It is refused below.
    }
    throw new Failure(
      `The ${who} has to write one JSON value on each line, in UTF-8. Got ${show(bytes.toString())}.`,
    );
  }
}

export function frameOf(message: object): string {
  return `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
}
