import { type Counters, type Dispatcher, HolonError } from '#protocol';
import { framingOf } from '../framing/framings.ts';
import { onShutdown } from '../shutdown.ts';
import { StreamChannel } from '../stream-channel.ts';
import { readOnlyWith } from '../token.ts';
import { HolonConnection } from './holon-connection.ts';
import { resolveServeOptions, type ServeOptions } from './serve-options.ts';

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
  const channel = new StreamChannel(stdin, stdout, framingOf(options.framing));
  const connection = new HolonConnection(dispatcher, channel, {
    kind: 'stdio',
    authenticate: readOnlyWith(options.token),
    ...resolveServeOptions(options),
  });
  const shutdown = onShutdown(() => connection.stop());
  let failure: NodeJS.ErrnoException | undefined;
  const onFailure = (error: NodeJS.ErrnoException): void => {
    // A reader that has left is one way for a connection to end. A full disk under `> replies` is not.
    if (error.code !== 'EPIPE' && error.code !== 'ECONNRESET') failure = error;
    shutdown.begin();
  };
  stdout.once('error', onFailure);
  // One stray console.log in a handler would otherwise land in the middle of the client's frames.
  stdout.write = ((...written: [string]) => process.stderr.write(...written)) as typeof stdout.write;
  try {
    await connection.done;
    if (failure === undefined) return connection.counters;
    throw new HolonError('connection_lost', `Cannot write to stdout (${failure.code}), so serving stopped.`, {
      fix: 'Make room for the replies, and send the unanswered requests again under the same operationIds.',
      cause: failure,
    });
  } finally {
    Reflect.deleteProperty(stdout, 'write');
    stdout.off('error', onFailure);
    // A handler that will not end would keep the process alive with nobody to serve.
    if (connection.hasUnanswered) shutdown.begin();
    else shutdown.dispose();
    stdin.destroy();
  }
}
