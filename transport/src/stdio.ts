import type { Counters, Dispatcher } from '#protocol';
import { Connection } from './connection.ts';
import { headers } from './framing/headers.ts';
import { jsonl } from './framing/jsonl.ts';
import { resolveServeOptions, type ServeOptions } from './serve-options.ts';
import { onShutdown } from './shutdown.ts';
import { BearerToken } from './token.ts';

export interface StdioOptions extends ServeOptions {
  /** `headers` is `Content-Length` framing. Default `jsonl`. */
  readonly framing?: 'jsonl' | 'headers';
  /** With a token the client is remote: it must authenticate, and can only read. */
  readonly token?: string;
}

/**
 * Serves one connection on this process's stdin and stdout, and resolves with its counters when it
 * has ended. Meanwhile anything else that is written to stdout goes to stderr, and SIGTERM or SIGINT
 * ends the connection.
 */
export async function serveStdio(dispatcher: Dispatcher, options: StdioOptions = {}): Promise<Counters> {
  const { stdin, stdout } = process;
  const connection = new Connection(dispatcher, {
    input: stdin,
    output: stdout,
    kind: 'stdio',
    framing: options.framing === 'headers' ? headers : jsonl,
    token: options.token === undefined ? undefined : new BearerToken(options.token),
    ...resolveServeOptions(options),
  });
  const shutdown = onShutdown(() => connection.stop());
  stdout.once('error', shutdown.begin);
  // One stray console.log in a handler would otherwise land in the middle of the client's frames.
  stdout.write = ((...written: [string]) => process.stderr.write(...written)) as typeof stdout.write;
  try {
    await connection.done;
    return connection.counters;
  } finally {
    Reflect.deleteProperty(stdout, 'write');
    stdout.off('error', shutdown.begin);
    shutdown.dispose();
    stdin.destroy();
  }
}
