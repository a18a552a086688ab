import type { Command } from 'commander';
import { type ParamsOptions, usage, wholeParams } from '#contract-tools';
import type { Invocation } from '../invocation.ts';
import { withTarget } from '../target.ts';
import { noteUnknownKinds } from './tailored.ts';

export function addCall(program: Command, invocation: Invocation): void {
  invocation.command(program, 'call', 'Call any method by its wire name.', (command) => {
    command
      .argument('<method>', 'A name such as goal/create.')
      .argument('[json]', 'Its params.')
      .option('--params <json>', 'The same as the json argument.')
      .option('--file <path>', 'Read the params from a file, or from stdin with -.')
      .addHelpText('after', `\nExample:\n  holon call goal/create '{"title":"Fix the login test"}'`)
      .action(async (name: string, json: string | undefined, options: ParamsOptions) => {
        if (json !== undefined && options.params !== undefined)
          throw usage('The params are given twice.', 'Give them once.');
        const params = await wholeParams({ params: json ?? options.params, file: options.file });
        if (name.startsWith('transport/') && invocation.options.connect === undefined) {
          throw usage(
            `${name} is about a connection, and this command opens the database itself.`,
            'Add --connect, or send it to "holon transport stdio".',
          );
        }
        if (name === 'session-event/list') noteUnknownKinds(params, invocation);
        const { perform } = await import('../perform.ts');
        const create = name === 'runtime/initialize' && params.clientKind !== 'remote';
        await withTarget(invocation, { create }, (target) => perform(target, { name, params }, invocation));
      });
  });
}
