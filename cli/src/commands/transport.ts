import { type Command, Option } from 'commander';
import type { Runtime } from 'holon-runtime/runtime-core';
import { harmless, inTermsOfFlags, usage } from '#contract-tools';
import { type Dispatcher, HolonError, holonProtocol } from '#protocol';
import { listenTcp, onShutdown, serveStdio } from '#transport';
import type { Invocation } from '../invocation.ts';
import { openRuntime } from '../target.ts';
import { readToken, requireToken } from '../token-source.ts';
import { capYoungGeneration } from '../young-generation.ts';

interface StdioFlags {
  readonly framing: 'jsonl' | 'headers';
  readonly maxFrameBytes?: number;
}

interface TcpFlags {
  readonly bind: string;
  readonly maxSessions: number;
  readonly allowNonLoopback?: boolean;
  readonly maxFrameBytes?: number;
}

/** Anything but digits becomes NaN, which the transport refuses with the range that it wants. */
function whole(text: string): number {
  return /^\d+$/.test(text) ? Number(text) : Number.NaN;
}

export function addTransport(program: Command, invocation: Invocation): void {
  const frameLimit = (): Option =>
    new Option(
      '--max-frame-bytes <bytes>',
      'The largest frame in either direction. Default: 8388608.',
    ).argParser(whole);
  const serving =
    <Flags>(serve: (flags: Flags, invocation: Invocation) => Promise<void>) =>
    async (flags: Flags): Promise<void> => {
      invocation.refuseConnect();
      await serve(flags, invocation).catch((error: unknown) => Promise.reject(inTermsOfFlags(error)));
    };

  invocation.command(
    program,
    'transport',
    'Serve the protocol over stdio, or read-only over TCP.',
    (group) => {
      invocation.command(group, 'stdio', 'Serve one connection on stdin and stdout.', (command) => {
        command
          .addOption(
            new Option('--framing <kind>', 'One JSON value per line, or Content-Length headers.')
              .choices(['jsonl', 'headers'])
              .default('jsonl'),
          )
          .addOption(frameLimit())
          .addHelpText('after', '\nWith a token, the client is remote and can only read.')
          .addHelpText('after', '\nExample:\n  holon transport stdio --db state/holon.db < requests.jsonl')
          .action(serving(stdio));
      });
      invocation.command(
        group,
        'tcp-readonly',
        'Serve remote readers, one after another, then exit.',
        (command) => {
          command
            .option(
              '--bind <address>',
              'The host and port to listen on. Port 0 picks a free one.',
              '127.0.0.1:0',
            )
            .option('--max-sessions <count>', 'How many connections to serve.', whole, 1)
            .option(
              '--allow-non-loopback',
              'Let --bind name an address that other machines can reach. There is no TLS.',
            )
            .addOption(frameLimit())
            .addHelpText(
              'after',
              '\nExample:\n  holon transport tcp-readonly --remote-token-env HOLON_TOKEN --bind 127.0.0.1:7070',
            )
            .action(serving(tcpReadonly));
        },
      );
    },
  );
}

async function stdio({ framing, maxFrameBytes }: StdioFlags, invocation: Invocation): Promise<void> {
  // Stdout is for frames alone.
  invocation.output.json = false;
  if (invocation.options.tokenFile === '-')
    throw usage('Stdin carries the requests.', 'Put the token in a file.');
  const token = await readToken(invocation.options);
  const options = { framing, maxFrameBytes, token };
  let runtime: Runtime;
  try {
    runtime = await openRuntime(invocation, token === undefined);
  } catch (error) {
    if (!(error instanceof HolonError) || error.kind === 'invalid_params') throw error;
    // Whoever spawned this reads replies, not stderr, so the handshake gets the typed error too.
    invocation.exitCode = invocation.fail(error);
    await serveStdio(refusing(error), options);
    return;
  }
  capYoungGeneration(process.stdin);
  await serveStdio(runtime, options).finally(() => runtime.close());
}

function refusing(error: HolonError): Dispatcher {
  return {
    protocol: holonProtocol,
    connect: () => ({ dispatch: () => Promise.reject(error), setPaused() {} }),
  };
}

async function tcpReadonly(flags: TcpFlags, invocation: Invocation): Promise<void> {
  const { output } = invocation;
  const { bind, maxSessions, allowNonLoopback, maxFrameBytes } = flags;
  const token = await requireToken(invocation.options);
  const runtime = await openRuntime(invocation, false);
  try {
    const listener = await listenTcp(runtime, { token, bind, maxSessions, allowNonLoopback, maxFrameBytes });
    const shutdown = onShutdown(() => void listener.close());
    const { address, networkScope } = listener;
    output.note(`Listening on ${listener.url} (read-only, for ${count(maxSessions, 'session')}).`);
    if (!(await runtime.call('runtime/status')).initialized) {
      output.note(`Reads will fail until this database is initialized: ${harmless(runtime.path)}`);
    }
    if (networkScope === 'non-loopback') {
      output.note(
        'WARNING: this is a non-loopback address, and there is no TLS. The token and the records are readable on the network.',
      );
    }
    const report = (data: object): Promise<void> | undefined =>
      output.json ? output.result(data, [], String) : undefined;
    await report({
      event: 'listening',
      address,
      transport: 'tcp-readonly',
      networkScope,
      maxSessions,
      readOnly: true,
      authRequired: true,
    });

    const { servedSessions, reason, counters } = await listener.done.finally(shutdown.dispose);
    const { responses, errors } = counters;
    const shutdownReason = reason === 'closed' ? 'signal' : reason;
    output.note(
      `Served ${count(servedSessions, 'session')}: ${count(responses, 'response')}, ${count(errors, 'error')}.`,
    );
    await report({ event: 'shutdown', servedSessions, responses, errors, shutdownReason, counters });
  } finally {
    await runtime.close();
  }
}

function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}
