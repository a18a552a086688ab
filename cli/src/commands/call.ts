import type { Command } from 'commander';
import type { Invocation } from '../invocation.ts';
import { usage } from '../read-input.ts';
import { type Target, withTarget } from '../target.ts';
import { type ParamsOptions, wholeParams } from './methods.ts';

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
        const { perform } = await import('../perform.ts');
        await withTarget(invocation, { create: name === 'runtime/initialize' }, async (target) => {
          if (target.path === undefined || !name.startsWith('transport/'))
            return perform(target, { name, params }, invocation);
          // These are about a connection, and a command that opens the database itself has none.
          const { memoryClient } = await import('holon-runtime/transport');
          const client = (await memoryClient(target as never, { clientKind: 'cli' })) as unknown as Target;
          await perform(client, { name, params }, invocation).finally(() => client.close());
        });
      });
  });
}
