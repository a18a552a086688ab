import { resolve } from 'node:path';
import type { Command } from 'commander';
import { holonProtocol, openRpcDocument, schemaFiles } from '#protocol';
import { harmless } from '../harmless.ts';
import type { Invocation } from '../invocation.ts';
import { writeOutput } from '../write-output.ts';

export function addSchema(program: Command, invocation: Invocation): void {
  invocation.command(
    program,
    'schema',
    'Print the OpenRPC document, or write it with the JSON Schemas.',
    (command) => {
      command
        .option('--out <folder>', 'Write openrpc.json and a schema for each method’s params and result here.')
        .action(({ out }: { out?: string }) => {
          const { output } = invocation;
          if (out === undefined) {
            const document = openRpcDocument(holonProtocol);
            return output.result(document, [], () => JSON.stringify(document, null, 2));
          }
          const directory = resolve(out);
          const files = schemaFiles(holonProtocol);
          for (const [name, text] of files) writeOutput(resolve(directory, name), text, '--out');
          const data = { directory, files: [...files.keys()] };
          return output.result(data, [], () => `Wrote ${files.size} files to ${harmless(directory)}`);
        });
    },
  );
}
