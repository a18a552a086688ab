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

/** The requests of a run are encoded beforehand and sent round and round. */
const DISTINCT_REQUESTS = 10_000;
const ERROR = Buffer.from('error":{');

interface Encoded {
  readonly encoded: Buffer;
  readonly starts: readonly number[];
}

interface Reply {
  readonly id: number;
  readonly result: Record<string, unknown>;
}

/** One server process, and the cheapest client that can keep it honest. Every contender gets the same one. */
export class Driver {
  readonly #child: ChildProcess;
  readonly #output: Writable;
  readonly #headers: boolean;
  /** Kept between runs, and different for each server, so that short runs do not all visit the same rows. */
  #position = Math.floor(Math.random() * DISTINCT_REQUESTS);
  readonly #encoded = new WeakMap<Workload, Encoded>();
  #onReplies: (count: number, parse: (index: number) => Reply) => void = () => {};
  #onFailure: (error: Error) => void = () => {};

  private constructor(child: ChildProcess, input: Readable, output: Writable, headers: boolean) {
    this.#child = child;
    this.#output = output;
    this.#headers = headers;
    let rest: Buffer = Buffer.alloc(0);
    input.on('data', (chunk: Buffer) => {
      const bytes = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
      const bounds: number[] = [];
      rest = bytes.subarray(headers ? cutCounted(bytes, bounds) : cutLines(bytes, bounds));
      try {
        if (bytes.includes(ERROR)) throw new Error(`A request failed: ${bytes.toString()}`);
        const parse = (index: number): Reply =>
          JSON.parse(bytes.toString('utf8', bounds[2 * index], bounds[2 * index + 1]));
        if (bounds.length > 0) this.#onReplies(bounds.length / 2, parse);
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
    const socket = connect({
      host: '127.0.0.1',
      port: Number(JSON.parse(line).data.address.split(':')[1]),
      noDelay: true,
    });
    const driver = new Driver(child, socket, socket, false);
    const params = { clientKind: 'remote', remoteAuth: { kind: 'bearer', token: TOKEN } };
    await driver.exchange([{ id: 0, method: 'runtime/initialize', params }]);
    return driver;
  }

  /** Sends requests, and resolves with the reply to the first. */
  exchange(
    requests: readonly { id: number; method: string; params: object }[],
  ): Promise<Record<string, unknown>> {
    const reply = this.replyTo(requests[0]?.id ?? 0);
    this.send(requests);
    return reply;
  }

  send(requests: readonly object[]): void {
    this.#output.write(
      requests.map((request) => this.#frame(JSON.stringify({ jsonrpc: '2.0', ...request }))).join(''),
    );
  }

  replyTo(id: number): Promise<Record<string, unknown>> {
    return new Promise((resolve, reject) => {
      this.#onFailure = reject;
      this.#onReplies = (count, parse) => {
        for (let index = 0; index < count; index++) if (parse(index).id === id) resolve(parse(index).result);
      };
    });
  }

  /** Keeps `inFlight` requests going for `ms`, waits for every reply, and returns replies per second. */
  rate(workload: Workload, inFlight: number, ms: number): Promise<number> {
    const { encoded, starts } = this.#encode(workload);
    let sent = 0;
    let answered = 0;
    const start = this.#position;
    const send = (count: number): void => {
      const first = this.#position;
      this.#position = (first + count) % DISTINCT_REQUESTS;
      this.#output.write(encoded.subarray(starts[first], starts[first + count]));
      sent += count;
    };
    return new Promise((resolve, reject) => {
      const started = performance.now();
      this.#onFailure = reject;
      this.#onReplies = (count, parse) => {
        const elapsed = performance.now() - started;
        if (elapsed < ms) send(count);
        for (let index = 0; index < count; index++) {
          const expected = (start + answered) % DISTINCT_REQUESTS;
          if (answered++ % CHECK_EVERY !== 0) continue;
          const { id, result } = parse(index);
          // Every contender answers in order, so a reply that was dropped or doubled shows here.
          assert.equal(id, expected);
          workload.check(result, id);
        }
        if (answered === sent) resolve((answered / elapsed) * 1000);
      };
      send(inFlight);
    });
  }

  /** The most memory that the process has had resident, where the system can tell. */
  peakMegabytes(): number {
    const status = `/proc/${this.#child.pid}/status`;
    return existsSync(status)
      ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync(status, 'utf8'))?.[1]) / 1024
      : Number.NaN;
  }

  async stop(): Promise<void> {
    this.#onFailure = () => {};
    const exited = once(this.#child, 'exit');
    this.#output.end();
    await exited;
  }

  #encode(workload: Workload): Encoded {
    const known = this.#encoded.get(workload);
    if (known) return known;
    const frames = Array.from({ length: DISTINCT_REQUESTS }, (_, id) =>
      this.#frame(
        JSON.stringify({ jsonrpc: '2.0', id, method: workload.method, params: workload.params(id) }),
      ),
    );
    // Twice over, so that a run of requests never has to wrap.
    const ring = [...frames, ...frames];
    const starts = [0];
    for (const frame of ring) starts.push((starts.at(-1) ?? 0) + frame.length);
    const made = { encoded: Buffer.from(ring.join('')), starts };
    this.#encoded.set(workload, made);
    return made;
  }

  #frame(json: string): string {
    return this.#headers ? `Content-Length: ${json.length}\r\n\r\n${json}` : `${json}\n`;
  }
}

/** Both add each reply's start and end to `bounds`, and return how many bytes they have used. */
function cutLines(bytes: Buffer, bounds: number[]): number {
  let start = 0;
  for (let end; (end = bytes.indexOf(0x0a, start)) !== -1; start = end + 1) bounds.push(start, end);
  return start;
}

function cutCounted(bytes: Buffer, bounds: number[]): number {
  for (let start = 0; ; ) {
    const blank = bytes.indexOf(0x0d, start);
    const end = blank + 4 + Number(bytes.toString('latin1', start + 'Content-Length:'.length, blank));
    if (blank === -1 || end > bytes.length) return start;
    bounds.push(blank + 4, end);
    start = end;
  }
}
