import assert from 'node:assert/strict';
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { HOLON } from './processes.ts';

export interface Reply {
  readonly id: unknown;
  readonly result?: Record<string, unknown>;
  readonly error?: { readonly data: { readonly kind: string } };
}

export function frame(id: unknown, method: string, params?: object): string {
  return `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`;
}

/** `holon transport stdio` with no client library in the way. Nothing is read until a reply is asked for. */
export class RawServer {
  readonly child: ChildProcessByStdio<Writable, Readable, null>;
  readonly exited: Promise<number | null>;
  readonly replies: AsyncGenerator<Reply, void>;

  constructor(db: string, ...flags: string[]) {
    this.child = spawn(process.execPath, [HOLON, 'transport', 'stdio', '--db', db, ...flags], {
      stdio: ['pipe', 'pipe', 'inherit'],
      timeout: 120_000,
      killSignal: 'SIGKILL',
    });
    this.child.stdin.on('error', () => {});
    this.exited = new Promise((resolve) => this.child.once('exit', resolve));
    this.replies = readReplies(this.child.stdout);
  }

  static async initialized(db: string): Promise<RawServer> {
    const server = new RawServer(db);
    await server.call('runtime/initialize');
    return server;
  }

  write(text: string | Buffer): boolean {
    return this.child.stdin.write(text);
  }

  async next(): Promise<Reply> {
    const { value } = await this.replies.next();
    assert(value, 'The server ended while a reply was due.');
    return value;
  }

  async call(method: string, params?: object): Promise<Record<string, unknown>> {
    this.write(frame('call', method, params));
    const { result, error } = await this.next();
    assert(result, JSON.stringify(error));
    return result;
  }

  async stop(): Promise<void> {
    this.child.stdin.end();
    for await (const reply of this.replies) assert.fail(`Unexpected: ${JSON.stringify(reply)}`);
    assert.equal(await this.exited, 0);
  }
}

/** A line that a kill has torn is dropped: it acknowledged nothing. */
async function* readReplies(stream: Readable): AsyncGenerator<Reply, void> {
  let rest = '';
  for await (const chunk of stream.setEncoding('utf8')) {
    const lines = (chunk as string).split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    for (const line of lines) yield JSON.parse(line);
  }
}
