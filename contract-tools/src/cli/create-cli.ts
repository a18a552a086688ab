import { Command, CommanderError } from 'commander';
import {
  changesState,
  type DescribedMethod,
  type JsonObject,
  stringifyJson,
  toHolonError,
  validateParams,
} from '#protocol';
import { onShutdown } from '#transport';
import { UniqueNames } from '../names.ts';
import { type ContractSource, ownMethods, readSource } from '../source.ts';
import { openUpstream, type Upstream, type UpstreamOptions } from '../upstream.ts';
import { commandWord, declareFlags, flagsOf, flagWords } from './flags.ts';
import { harmless, harmlessLines } from './harmless.ts';
import { outcomeOf, Output } from './output.ts';
import { declareWholeParams, refusalOfFlags, wholeParams } from './params.ts';
import { shellWord } from './shell.ts';
import { usageError } from './usage-error.ts';

export interface CliOptions extends UpstreamOptions {
  /** The command's name in its help. Default: the contract's. */
  readonly name?: string;
}

const OWN_FLAGS = ['help', 'json', 'params', 'file'];

/**
 * A command line with a command for each method, and a flag for each param. The function that it returns takes the
 * arguments, and resolves with the exit code: 0, 1 for a call that failed, or 2 for wrong usage.
 */
export function createCli(
  source: ContractSource,
  options: CliOptions,
): (argv: readonly string[]) => Promise<number> {
  const protocol = readSource(source);
  const methods = new Map(ownMethods(protocol));
  const name = options.name ?? commandWord(protocol.name);

  return async (argv) => {
    const output = new Output();
    let [commandPath, wrote] = [name, false];
    const withJson = (command: Command): Command =>
      command
        .option('--json', 'Print one JSON envelope for each result.')
        .on('option:json', () => (output.json = true))
        .hook(
          'preSubcommand',
          (self, next) => void (commandPath += self === command ? ` ${next.name()}` : ''),
        );
    const program = withJson(new Command(name))
      .description(harmless(`${protocol.name} ${protocol.version}`))
      .helpOption('-h, --help', 'Print this help.')
      .helpCommand(false)
      .enablePositionalOptions()
      .exitOverride()
      .configureOutput({ outputError: () => {} });

    async function perform(method: string, definition: DescribedMethod, given: JsonObject): Promise<void> {
      // A notification would be dropped without a word, and the server need not start for params that are wrong.
      const params = validateParams(method, definition, given);
      const told = [...protocol.clientMethods].filter(([, { isNotification }]) => isNotification);
      const notes = told.map(([one]) => [
        one,
        (said: unknown) => output.note(harmless(`${one} ${stringifyJson(said)}`)),
      ]);
      const client = await openUpstream(
        protocol,
        { ...options, handlers: { ...Object.fromEntries(notes), ...options.handlers } },
        method,
      );
      const interrupted = new AbortController();
      const shutdown = onShutdown(() => interrupted.abort());
      wrote = changesState(definition);
      try {
        await callAndPrint(client, method, definition, params, interrupted.signal, output);
      } finally {
        shutdown.dispose();
        await client.close();
      }
    }

    for (const [method, words] of commandsOf([...methods.keys()])) {
      const definition = methods.get(method) as DescribedMethod;
      const command = words.reduce(
        (parent, word) =>
          parent.commands.find((one) => one.name() === word) ?? withJson(parent.command(word)),
        program,
      );
      const flags = flagsOf(definition, OWN_FLAGS);
      const example = `${name} ${[...words, ...flagWords(flags, definition.example as JsonObject)].map(shellWord).join(' ')}`;
      const readFlags = declareFlags(command.description(harmless(definition.summary)), flags);
      declareWholeParams(command, flags, example);
      command.action(async () => {
        const params = { ...(await wholeParams(command.opts())), ...(await readFlags()) };
        await perform(method, definition, params).catch((error: unknown) => {
          throw refusalOfFlags(error, command, definition, flags, example);
        });
      });
    }
    describeGroups(program);

    try {
      await program.parseAsync(argv.length === 0 ? ['--help'] : argv, { from: 'user' });
      return 0;
    } catch (thrown) {
      const isUsage = thrown instanceof CommanderError;
      if (isUsage && (thrown.exitCode === 0 || thrown.code === 'commander.help'))
        return thrown.exitCode === 0 ? 0 : 2;
      const error = isUsage ? usageError(thrown, commandPath) : toHolonError(thrown);
      output.json ||= isUsage && argv.includes('--json');
      output.error(error, outcomeOf(error, wrote));
      return error.kind === 'invalid_params' ? 2 : 1;
    }
  };
}

async function callAndPrint(
  client: Upstream,
  method: string,
  definition: DescribedMethod,
  params: JsonObject,
  signal: AbortSignal,
  output: Output,
): Promise<void> {
  if (definition.isNotification) return client.notify(method, params);
  if (!definition.yields) {
    const result = await client.call(method, params, { signal });
    return output.result(result, [], () => harmlessLines(JSON.stringify(result, null, 2), 0));
  }
  const stream = client.stream(method, params, { signal });
  for await (const item of stream)
    await output.print(harmless(stringifyJson(output.json ? { status: 'item', data: item } : item)));
  const result = await stream.result;
  // So that a pipe gets nothing but items.
  if (output.json) await output.result(result, [], () => '');
  else if (result !== null) output.note(harmless(stringifyJson(result)));
}

/** `search/run` is `search run`. Where that would make one command of two methods, or of a method and a group, a number is added. */
function commandsOf(methods: readonly string[]): Map<string, string[]> {
  const wordsOf = (method: string): string[] => method.split(/[/.:]/).map(commandWord).filter(Boolean);
  const groups = methods
    .map(wordsOf)
    .flatMap((words) => words.slice(1).map((_, index) => words.slice(0, index + 1).join(' ')));
  const names = new UniqueNames('-');
  for (const group of new Set(groups)) names.take(group);
  return new Map(
    methods.map((method) => [method, names.take(wordsOf(method).join(' ') || 'call').split(' ')]),
  );
}

function describeGroups(parent: Command): void {
  for (const group of parent.commands.filter(({ commands }) => commands.length > 0))
    describeGroups(group.description(group.commands.map((command) => command.name()).join(', ')));
}
