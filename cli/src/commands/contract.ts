/** `holon contract VERB`. Only the flags are here, so that other commands load none of the tools. */
import { type Command, Option } from 'commander';
import type { Verb, Words } from '../contract/verbs.ts';
import { Invocation } from '../invocation.ts';
import { declareRunFlags } from './conformance.ts';

const SOURCE =
  'A module whose default export is a contract, or an OpenRPC file. Left out: that of --connect, or else Holon’s own.';

export function addContract(program: Command, invocation: Invocation): void {
  const more = (value: string, before: string[] = []): string[] => [...before, value];
  const framing = (): Option =>
    new Option('--framing <kind>', 'That of the server. Default: jsonl.').choices(['jsonl', 'headers']);
  const upstream = (command: Command): Command =>
    command
      .addOption(framing())
      .option(
        '--answer <method=json>',
        'Answer this call of the server with this result. Repeat the flag for more.',
        more,
      )
      .option(
        '--handshake <json>',
        'The params for a handshake of the contract’s own. Default: its example.',
      );

  invocation.command(
    program,
    'contract',
    'docs, schema, python, diff, test, mock, cli, mcp: tools for any protocol.',
    (group) => {
      function verb(
        name: Verb,
        description: string,
        usage: string,
        example: string,
        define: (command: Command) => unknown = () => {},
      ): void {
        invocation.command(group, name, description, (command) => {
          if (name === 'diff')
            command.argument('<old>', 'A contract module, or an OpenRPC file.').argument('[new]', SOURCE);
          else command.argument('[source]', SOURCE);
          if (usage.includes('--'))
            command.argument('[command...]', 'The server to start on stdio, with its arguments.');
          command
            .usage(`[options] ${usage}`)
            .addHelpText('after', `\nExample:\n  holon contract ${name} ${example}`);
          define(command);
          command.action(async () =>
            (await import('../contract/verbs.ts')).verbs[name](
              wordsOf(command, invocation),
              command.opts(),
              invocation,
            ),
          );
        });
      }
      verb('docs', 'Print a Markdown reference.', '[source]', 'contract.js > reference.md');
      verb(
        'schema',
        'Print the OpenRPC document, or write it with one bundled JSON Schema.',
        '[source]',
        'contract.js --out schema',
        (command) => command.option('--out <folder>', 'Write openrpc.json and bundle.json here.'),
      );
      verb(
        'python',
        'Generate a typed Python client.',
        '[source]',
        'contract.js --out indexer.py',
        (command) => command.option('--out <path>', 'Write the module here, and not to stdout.'),
      );
      verb(
        'diff',
        'List the changes, and exit 1 if one would break a client or a server.',
        '<old> [new]',
        'released/openrpc.json contract.js',
      );
      verb(
        'test',
        'Test a server against its contract.',
        '[source] -- command...',
        'contract.js -- python3 server.py',
        (command) =>
          declareRunFlags(command)
            .addOption(framing())
            .option('--cases <folder>', 'Also run the case files in this folder.'),
      );
      verb(
        'mock',
        'Serve the contract with made-up results, on stdio unless told where.',
        '[source]',
        'contract.js --listen unix://mock.sock',
        (command) =>
          command
            .addOption(framing())
            .option(
              '--listen <url>',
              'Listen here. All but unix:// need a token flag. Repeat the flag for more.',
              more,
            )
            .option(
              '--origin <origin>',
              'Let pages of this origin open a WebSocket. Repeat the flag for more.',
              more,
            ),
      );
      verb(
        'cli',
        'Call a server from a command line that is derived from its contract.',
        '[source] -- command... -- noun verb [flags]',
        'contract.js -- node server.js -- search run --query tea',
        upstream,
      );
      verb(
        'mcp',
        'Offer a server’s reads as MCP tools on stdio.',
        '[source] -- command...',
        'contract.js --allow index/clear -- node server.js',
        (command) =>
          upstream(command).option(
            '--allow <method>',
            'Also offer this method. Repeat the flag for more.',
            more,
          ),
      );
    },
  );
}

/** Commander drops the first `--`, which is what tells a source from a command. */
function wordsOf({ args }: Command, { argv }: Invocation): Words {
  const rest = argv.includes('--') ? argv.slice(argv.indexOf('--') + 1) : [];
  return { sources: args.slice(0, args.length - rest.length), rest };
}
