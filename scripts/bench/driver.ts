import assert from 'node:assert/strict';
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import type { Workload } from './workloads.ts';

export interface Contender {
  readonly name: string;
  args(db: string): string[];
  readonly wire?: 'headers' | 'tcp';
}

const TOKEN = 'benchmark';
/** Parsing every reply would make the driver the bottleneck. All are counted, and searched for errors. */
const CHECK_EVERY = 64;
/** A server that stops answering must not hang the benchmark. */
const MAX_LIFETIME_MS = 120_000;

/** One server process, and the cheapest client that can keep it honest. Every contender gets the same one. */
export class Driver {
  readonly #child: ChildProcess;
  readonly #output: Writable;
  readonly #headers: boolean;
  #onReplies: (replies: string[]) => void = () => {};
  #onFailure: (error: Error) => void = () => {};

  private constructor(child: ChildProcess, input: Readable, output: Writable, headers: boolean) {
    this.#child = child;
    this.#output = output;
    this.#headers = headers;
    let rest = '';
    input.setEncoding('latin1').on('data', (chunk: string) => {
      const text = rest + chunk;
      const replies: string[] = [];
      rest = text.slice(headers ? cutCounted(text, replies) : cutLines(text, replies));
      try {
        assert(!text.includes('"error":'), text);
        if (replies.length > 0) this.#onReplies(replies);
      } catch (error) {
        this.#onFailure(error as Error);
      }
    });
    child.once('exit', () => this.#onFailure(new Error('The server exited.')));
  }

  /** Resolves when the handshake has been answered. */
  static async start(contender: Contender, db: string): Promise<Driver> {
    // Not this process's environment: NODE_EXTRA_CA_CERTS alone can triple Node's start, and hide ours in it.
    const child = spawn(process.execPath, contender.args(db), {
      env: { TOKEN },
      stdio: ['pipe', 'pipe', contender.wire === 'tcp' ? 'ignore' : 'inherit'],
      timeout: MAX_LIFETIME_MS,
    });
    assert(child.stdin && child.stdout);
    if (contender.wire !== 'tcp') {
      const driver = new Driver(child, child.stdout, child.stdin, contender.wire === 'headers');
      await driver.exchange([{ id: 0, method: 'runtime/initialize', params: {} }]);
      return driver;
    }
    const [line] = await once(createInterface(child.stdout), 'line');
    const socket = connect({ host: '127.0.0.1', port: Number(JSON.parse(line).data.address.split(':')[1]), noDelay: true });
    const driver = new Driver(child, socket, socket, false);
    const params = { clientKind: 'remote', remoteAuth: { kind: 'bearer', token: TOKEN } };
    await driver.exchange([{ id: 0, method: 'runtime/initialize', params }]);
    return driver;
  }

  /** Sends requests, and resolves with the reply to the first. */
  exchange(requests: readonly { id: number; method: string; params: object }[]): Promise<Record<string, unknown>> {
    const reply = this.replyTo(requests[0]?.id ?? 0);
    this.send(requests);
    return reply;
  }

  send(requests: readonly object[]): void {
    this.#output.write(requests.map((request) => this.#frame(JSON.stringify({ jsonrpc: '2.0', ...request }))).join(''));
  }

  replyTo(id: number): Promise<Record<string, unknown>> {
    return new Promise((resolve, reject) => {
      this.#onFailure = reject;
      this.#onReplies = (replies) => {
        for (const reply of replies.map((text) => JSON.parse(text))) if (reply.id === id) resolve(reply.result);
      };
    });
  }

  /** Keeps `inFlight` requests going for `ms`, waits for every reply, and returns replies per second. */
  rate(workload: Workload, inFlight: number, ms: number): Promise<number> {
    const tails = Array.from({ length: 10_000 }, (_, index) =>
      JSON.stringify({ method: workload.method, params: workload.params(index) }).slice(1),
    );
    let sent = 0;
    let answered = 0;
    const send = (count: number): void => {
      let text = '';
      for (; count > 0; count--, sent++) text += this.#frame(`{"jsonrpc":"2.0","id":${sent},${tails[sent % tails.length]}`);
      this.#output.write(text);
    };
    return new Promise((resolve, reject) => {
      const started = performance.now();
      this.#onFailure = reject;
      this.#onReplies = (replies) => {
        const elapsed = performance.now() - started;
        if (elapsed < ms) send(replies.length);
        for (const text of replies) {
          if (answered++ % CHECK_EVERY !== 0) continue;
          const { id, result } = JSON.parse(text);
          workload.check(result, id % tails.length);
        }
        if (answered === sent) resolve((answered / elapsed) * 1000);
      };
      send(inFlight);
    });
  }

  /** The most memory that the process has had resident, where the system can tell. */
  peakMegabytes(): number {
    const status = `/proc/${this.#child.pid}/status`;
    return existsSync(status) ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync(status, 'utf8'))?.[1]) / 1024 : Number.NaN;
  }

  async stop(): Promise<void> {
    this.#onFailure = () => {};
    const exited = once(this.#child, 'exit');
    this.#output.end();
    await exited;
  }

  #frame(json: string): string {
    return this.#headers ? `Content-Length: ${json.length}\r\n\r\n${json}` : `${json}\n`;
  }
}

/** Both return how much of the text they have used. */
function cutLines(text: string, replies: string[]): number {
  let start = 0;
  for (let end; (end = text.indexOf('\n', start)) !== -1; start = end + 1) replies.push(text.slice(start, end));
  return start;
}

function cutCounted(text: string, replies: string[]): number {
  for (let start = 0; ; ) {
    const blank = text.indexOf('\r\n\r\n', start);
    const end = blank + 4 + Number(text.slice(start + 'Content-Length:'.length, blank));
    if (blank === -1 || end > text.length) return start;
    replies.push(text.slice(blank + 4, end));
    start = end;
  }
}
