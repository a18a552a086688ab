import { resolve } from 'node:path';
import type { Command } from 'commander';
import { harmless, harmlessLines } from '#contract-tools';
import {
  holonProtocol,
  type JsonObject,
  openRpcDocument,
  schemaFiles,
  schemaFilesOfDocument,
} from '#protocol';
import type { Invocation } from '../invocation.ts';
import { documentOfServer } from '../target.ts';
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
          const remote =
            invocation.options.connect === undefined ? undefined : await documentOfServer(invocation);
          if (out === undefined) return printDocument(remote ?? openRpcDocument(holonProtocol), invocation);
          return writeFiles(
            out,
            remote ? schemaFilesOfDocument(remote) : schemaFiles(holonProtocol),
            invocation,
          );
        });
    },
  );
}

export function printDocument(document: JsonObject, { output }: Invocation): Promise<void> {
  return output.result(document, [], () => harmlessLines(JSON.stringify(document, null, 2), 0));
}

export function writeFiles(
  folder: string,
  files: ReadonlyMap<string, string>,
  { output }: Invocation,
): Promise<void> {
  const directory = resolve(folder);
  for (const [name, text] of files) writeOutput(resolve(directory, name), text, '--out');
  return output.result(
    { directory, files: [...files.keys()] },
    [],
    () => `Wrote ${files.size} files to ${harmless(directory)}`,
  );
}
