import { resolve } from 'node:path';
import type { Command } from 'commander';
import {
  type Handshake,
  HolonError,
  holonProtocol,
  type JsonObject,
  openRpcDocument,
  schemaFiles,
  schemaFilesOfDocument,
} from '#protocol';
import { harmless, harmlessLines } from '../harmless.ts';
import type { Invocation } from '../invocation.ts';
import { withTarget } from '../target.ts';
import { writeOutput } from '../write-output.ts';

export function addSchema(program: Command, invocation: Invocation): void {
  invocation.command(
    program,
    'schema',
    'Print the OpenRPC document, or write it with the JSON Schemas. With --connect, that server’s.',
    (command) => {
      command
        .option('--out <folder>', 'Write openrpc.json and a schema for each method’s params and result here.')
        .action(async ({ out }: { out?: string }) => {
          const { output, options } = invocation;
          const remote = options.connect === undefined ? undefined : await documentOfServer(invocation);
          if (out === undefined) {
            const document = remote ?? openRpcDocument(holonProtocol);
            return output.result(document, [], () => harmlessLines(JSON.stringify(document, null, 2), 0));
          }
          const directory = resolve(out);
          const files = remote ? schemaFilesOfDocument(remote) : schemaFiles(holonProtocol);
          for (const [name, text] of files) writeOutput(resolve(directory, name), text, '--out');
          const data = { directory, files: [...files.keys()] };
          return output.result(data, [], () => `Wrote ${files.size} files to ${harmless(directory)}`);
        });
    },
  );
}

/** `rpc.discover` is closed to a remote client, whose handshake can describe the methods that are open to it. */
async function documentOfServer(invocation: Invocation): Promise<JsonObject> {
  let document: unknown;
  await withTarget(invocation, { create: false }, async ({ call, handshake, greeting }) => {
    document = handshake?.methods.includes('rpc.discover')
      ? await call('rpc.discover')
      : ((await call('runtime/initialize', { ...greeting, describe: true })) as Handshake).openrpc;
  });
  if (document) return document as JsonObject;
  throw new HolonError('remote_forbidden', 'This server does not describe itself to a remote client.', {
    fix: 'Upgrade it, or connect to its local socket.',
  });
}
