import type { Command } from 'commander';
import type { Invocation } from '../invocation.ts';

const HELP = `
The runner appends "transport stdio …" or "transport tcp-readonly …" and a scratch --db to the command.
Without a command it tests this Holon, over the wire and embedded.

Examples:
  holon conformance
  holon conformance --suite transport -- python3 my_server.py
  holon conformance --client -- python3 my_driver.py`;

export function addConformance(program: Command, invocation: Invocation): void {
  invocation.command(program, 'conformance', 'Test an implementation of the protocol.', (command) => {
    const more = (value: string, before: string[] = []): string[] => [...before, ...value.split(',')];
    declareRunFlags(command)
      .usage('[options] [-- command...]')
      .argument('[command...]', 'The program to test, with its arguments.')
      .option('--suite <name>', 'Run only this suite. Repeat the flag for more.', more)

      .option('--jobs <number>', 'How many cases to run at once. Default: one per core, at least 4.', Number)
      .option('--release <version>', 'Test only the protocol of this earlier release, such as 0.1.0.')
      .option('--client', 'The command is the driver of a client, and the runner plays its server.')
      .addHelpText('after', HELP)
      .action(async (words: string[]) => {
        const { checkConformance } = await import('../check-conformance.ts');
        await checkConformance(words, command.opts(), invocation);
      });
  });
}

/** The flags of every command that runs cases. */
export function declareRunFlags(command: Command): Command {
  return command
    .option('--filter <text>', 'Run only the cases whose id or requirements hold this text.')
    .option('--list', 'List the cases instead of running them.')
    .option('--timeout-ms <number>', 'How long one case may take. Default: 20000.', Number)

    .option('--expected-failures <path>', 'A file of case ids, one per line. One that passes fails the run.')
    .option('--report <path>', 'Write a JSON report here.')
    .option('--junit <path>', 'Write a JUnit XML report here.');
}
