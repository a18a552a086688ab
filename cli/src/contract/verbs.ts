import { resolve } from 'node:path';
import {
  contractDocs,
  createCli,
  createMock,
  diffContracts,
  pythonClient,
  serveMcp,
  testContract,
  unsupportedMethods,
} from 'holon-runtime/contract-tools';
import { listen, serveStdio, spawnClient } from 'holon-runtime/transport';
import {
  contractSchemaFiles,
  type ContractSource,
  documentOf,
  harmless,
  inTermsOfFlags,
  readJson,
  readParams,
  shellWord,
  type UpstreamOptions,
  usage,
} from '#contract-tools';
import { selectContractCases } from '#contract-tools/test-contract';
import { settleJson, toHolonError } from '#protocol';
import { BearerToken, onShutdown } from '#transport';
import { printDocument, writeFiles } from '../commands/schema.ts';
import { Invocation } from '../invocation.ts';
import { runAndReport, type RunFlags } from '../run-and-report.ts';
import { clientInfo, connectTo } from '../target.ts';
import { requireToken } from '../token-source.ts';
import { writeOutput } from '../write-output.ts';
import { loadSource } from './load-source.ts';

export interface Words {
  /** Before the first `--`. */
  readonly sources: readonly string[];
  readonly rest: readonly string[];
}

interface Flags extends RunFlags {
  readonly out?: string;
  readonly framing?: 'jsonl' | 'headers';
  readonly cases?: string;
  readonly listen?: string[];
  readonly origin?: string[];
  readonly allow?: string[];
  readonly answer?: string[];
  readonly handshake?: string;
}

export type Verb = 'docs' | 'schema' | 'python' | 'diff' | 'test' | 'mock' | 'cli' | 'mcp';

export const verbs: Record<Verb, (words: Words, flags: Flags, invocation: Invocation) => Promise<void>> = {
  async docs(words, _, invocation) {
    const markdown = contractDocs(await onlySource(words, invocation));
    await invocation.output.result({ markdown }, [], () => markdown.trimEnd());
  },

  async schema(words, { out }, invocation) {
    const source = await onlySource(words, invocation);
    const files = contractSchemaFiles(source);
    await (out === undefined
      ? printDocument(documentOf(source), invocation)
      : writeFiles(out, files, invocation));
  },

  async python(words, { out }, invocation) {
    const python = pythonClient(await callableSource(words, invocation));
    if (out === undefined) return invocation.output.result({ python }, [], () => python.trimEnd());
    if (words.sources.some((source) => resolve(source) === resolve(out)))
      throw usage('--out is the source itself.', 'Give a path that ends in .py.');
    writeOutput(out, python, '--out');
    await invocation.output.result({ path: resolve(out) }, [], () => `Wrote ${harmless(resolve(out))}`);
  },

  async diff({ sources: [old, now] }, _, invocation) {
    const changes = diffContracts(await loadSource(old, invocation), await loadSource(now, invocation));
    if (now === undefined)
      invocation.output.note(
        `Compared with ${invocation.options.connect === undefined ? 'Holon’s own protocol' : 'the server of --connect'}.`,
      );
    const breaking = changes.filter(({ breaks }) => breaks).length;
    const paint = invocation.output.painter();
    const lines = changes.map(
      ({ breaks, message }) =>
        `${breaks ? paint('red', `breaks a ${breaks}`) : 'compatible'.padEnd(15)}  ${harmless(message)}`,
    );
    invocation.exitCode = breaking > 0 ? 1 : 0;
    await invocation.output.result({ changes }, [], () =>
      [...lines, `${breaking} breaking, ${changes.length - breaking} compatible.`].join('\n'),
    );
  },

  async test(words, flags, invocation) {
    const source = await callableSource(words, invocation);
    const { framing, cases } = flags;
    const own = { command: serverCommand(words.rest), framing, cases };
    await runAndReport(
      flags,
      invocation,
      (options) => testContract(source, { ...options, ...own }),
      () => selectContractCases(source, { ...own, filter: flags.filter }),
    );
  },

  async mock(words, { listen: urls, origin: origins, framing }, invocation) {
    const { output, options } = invocation;
    const mock = createMock(await callableSource(words, invocation));
    const onError = (cause: unknown): void => output.explain(toHolonError(cause));
    if (urls === undefined) return serveStdio(mock, { framing, onError }).then(() => {});
    const isRemote = urls.some((url) => !/^unix:/i.test(url));
    const token = isRemote ? new BearerToken(await requireToken(options)) : undefined;
    // A mock has nothing to protect, and a client under development has to try its writes too.
    const authenticate = (given: string): { access: 'full' } | undefined =>
      token?.accepts(given) ? { access: 'full' } : undefined;
    const server = await listen(mock, { urls, origins, framing, onError, authenticate }).catch(
      (error: unknown) => {
        throw inTermsOfFlags(error, undefined, (option) => (option === 'origins' ? 'origin' : 'listen'));
      },
    );
    await output.result(
      { event: 'listening', urls: server.urls },
      [],
      () => `Listening on ${harmless(server.urls.join(', '))}`,
    );
    await new Promise<void>((signalled) => {
      const shutdown = onShutdown(() => (signalled(), shutdown.dispose()));
    });
    await server.close();
  },

  async cli({ sources, rest }, flags, invocation) {
    const source = await callableSource({ sources, rest }, invocation);
    const { argv, options, output } = invocation;
    // The last, since a command such as `npm run x -- y` has one of its own.
    const at = options.connect === undefined ? rest.lastIndexOf('--') : -1;
    const [command, line] =
      at !== -1
        ? [rest.slice(0, at), rest.slice(at + 1)]
        : options.connect === undefined
          ? [rest, []]
          : [[], rest];
    const name = [
      'holon',
      ...argv.slice(0, argv.length - line.length),
      ...(line.length === 0 && argv.at(-1) !== '--' ? ['--'] : []),
    ]
      .map(shellWord)
      .join(' ');
    const cli = createCli(source, { ...upstreamOf(command, flags, invocation), name });
    invocation.exitCode = await cli(output.json && line.length > 0 ? ['--json', ...line] : line);
    // The help has been printed, and no call was made.
    if (at === -1 && options.connect === undefined)
      throw usage(
        'No call was given.',
        'End the server’s command with another "--", and put the call after that.',
      );
  },

  async mcp(words, flags, invocation) {
    // Stdout is for MCP alone.
    invocation.output.json = false;
    const options = { ...upstreamOf(words.rest, flags, invocation), allow: flags.allow };
    await serveMcp(await callableSource(words, invocation), options).catch((error: unknown) => {
      throw inTermsOfFlags(error);
    });
  },
};

function onlySource({ sources }: Words, invocation: Invocation): Promise<ContractSource> {
  if (sources.length > 1)
    throw usage('More than one source is given.', 'Put "--" before the command of a server.');
  return loadSource(sources[0], invocation);
}

async function callableSource(words: Words, invocation: Invocation): Promise<ContractSource> {
  const source = await onlySource(words, invocation);
  for (const sentence of unsupportedMethods(source)) invocation.output.note(harmless(sentence));
  return source;
}

function serverCommand(words: readonly string[]): readonly string[] {
  if (words.length > 0) return words;
  throw usage('The command of the server is missing.', 'Put it after "--", as in: -- node server.js');
}

function upstreamOf(
  words: readonly string[],
  { framing, answer = [], handshake }: Flags,
  invocation: Invocation,
): UpstreamOptions {
  const answers = answer.map((text) => {
    const at = text.indexOf('=');
    if (at < 1)
      throw usage('--answer needs a method and a result.', 'Write it like --answer ui/confirm=true.');
    const result = settleJson(readJson(text.slice(at + 1), '--answer'));
    return [text.slice(0, at), () => result];
  });
  return {
    handlers: Object.fromEntries(answers),
    handshakeParams: handshake === undefined ? undefined : readParams(handshake, '--handshake'),
    connect(options) {
      if (invocation.options.connect !== undefined && words.length === 0)
        return connectTo(invocation, { ...options, framing });
      const [command, ...args] = serverCommand(words);
      return spawnClient({
        ...options,
        command,
        args,
        framing,
        clientInfo,
        onStderr: (text) => process.stderr.write(text),
      });
    },
  };
}
