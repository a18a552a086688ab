import * as Type from 'typebox';
import {
  AnyJson,
  changingRecordFields,
  Count,
  creationFields,
  Flag,
  FreeForm,
  Id,
  Key,
  Nullable,
  OneOf,
  Text,
} from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { listFields, PageOf } from '../paging.ts';
import { reads } from '../shapes.ts';
import { CapabilityEffect } from './policy.ts';

export const DEFAULT_BUILD_TIMEOUT_MS = 10 * 60 * 1000;
export const DEFAULT_CASE_TIMEOUT_MS = 10_000;

const id = Id('The tool’s id.');
const name = Type.String({
  description: 'Once it is tested, it is the capability rust/NAME.',
  pattern: '^[a-z][a-z0-9_-]{0,63}$',
  $comment: 'must be 1 to 64 lower-case letters, digits, _ or -, starting with a letter',
});
const description = Text('What it does.');
const status = OneOf(['proposed', 'built', 'tested', 'failed'], '"failed" is of its latest build or test.');
const sourceHash = Text('The SHA-256 of its files.');
const filesByPath = Type.Unsafe<Record<string, string>>({
  description: 'The text of each file, by its path.',
  type: 'object',
  additionalProperties: { type: 'string' },
});

const contract = {
  inputSchema: FreeForm('The JSON Schema of what it reads on stdin.'),
  outputSchema: FreeForm('The JSON Schema of what it prints.'),
  tests: Type.Array(
    Type.Object(
      { input: AnyJson('What it is given.'), expected: AnyJson('Exactly what it has to print.') },
      { title: 'ToolCase' },
    ),
    { description: 'The cases that it has to pass.', minItems: 1, maxItems: 100 },
  ),
};

const proposalFields = {
  name,
  description: Type.Optional(description),
  effect: CapabilityEffect,
  files: Type.Union(
    [
      filesByPath,
      Type.Array(Type.Object({ path: Text('Within the tool’s folder.'), content: Text('The text.') })),
    ],
    {
      description:
        'Texts by their paths, or a list of {path, content}. Without a Cargo.toml, one is made for src/main.rs.',
    },
  ),
  ...contract,
  ...creationFields,
};
export type ToolProposal = Type.Static<Type.TObject<typeof proposalFields>>;

const summary = {
  id,
  status,
  name,
  effect: CapabilityEffect,
  capability: Key('Its key in the catalog.'),
  description: Nullable(description),
  sourceHash,
  binaryHash: Nullable(Text('The SHA-256 of its program, which is checked before each run.')),
  binaryPath: Nullable(Text('Where that program is.')),
  progress: Nullable(Text('What cargo last said it was doing, while a build runs.')),
  ...changingRecordFields,
};

export const RustCodeToolSummary = Type.Object(summary, { title: 'RustCodeToolSummary' });
export const RustCodeTool = Type.Object(
  {
    ...summary,
    diagnostics: Nullable(Text('What cargo printed in the latest build.')),
    results: Type.Array(
      Type.Object({
        passed: Flag('Whether it printed what was expected.'),
        message: Nullable(Text('Why not.')),
      }),
      {
        description: 'Of the latest test, one for each case.',
      },
    ),
    files: filesByPath,
    ...contract,
  },
  { title: 'RustCodeTool' },
);
export type RustCodeTool = Type.Static<typeof RustCodeTool>;

const example: ToolProposal = {
  id: 'answer',
  name: 'answer',
  effect: 'read-only',
  files: { 'src/main.rs': 'fn main() { print!("42") }' },
  inputSchema: {},
  outputSchema: { type: 'integer' },
  tests: [{ input: {}, expected: 42 }],
};

function limitedTo(
  what: string,
  defaultMs: number,
): Type.TObject<{ id: Type.TString; timeoutMs: Type.TOptional<Type.TInteger> }> {
  return Type.Object({
    id,
    timeoutMs: Type.Optional(
      Count(`The limit for ${what}.`, { minimum: 1, maximum: 60 * 60 * 1000, default: defaultMs }),
    ),
  });
}

export const rustCodeToolMethods = {
  'rust-code-tool/validate': methodDefinition(() => ({
    summary: 'Check a proposal without storing or running anything. A bad one is refused with each fault.',
    effect: 'read',
    params: Type.Object(proposalFields),
    result: Type.Object({ valid: Flag('Always true.'), sourceHash }),
    example,
  })),
  'rust-code-tool/create-frozen-tool-proposal': methodDefinition(() => ({
    summary: 'Check a proposal and store it. Its source never changes afterwards.',
    effect: 'write',
    params: Type.Object(proposalFields),
    result: RustCodeTool,
    errors: ['conflict'],
    example,
  })),
  'rust-code-tool/build': methodDefinition(() => ({
    summary: 'Compile a tool with cargo, offline. One whose program is intact returns at once.',
    effect: 'execute',
    params: limitedTo('the build', DEFAULT_BUILD_TIMEOUT_MS),
    result: RustCodeTool,
    errors: ['not_found', 'blocked', 'capability_failed'],
    example: { id: 'answer' },
  })),
  'rust-code-tool/test': methodDefinition(() => ({
    summary: 'Run a built tool on its cases. If all pass, it joins the catalog.',
    effect: 'execute',
    params: limitedTo('each case', DEFAULT_CASE_TIMEOUT_MS),
    result: RustCodeTool,
    errors: ['not_found', 'invalid_state', 'blocked', 'capability_failed'],
    example: { id: 'answer' },
  })),
  'rust-code-tool/read': methodDefinition(() => ({
    summary: 'Read a tool, with its source, diagnostics and test results.',
    ...reads(RustCodeTool, { id }),
    example: { id: 'answer' },
  })),
  'rust-code-tool/list': methodDefinition(() => ({
    summary: 'List tools, without their sources.',
    effect: 'read',
    params: Type.Object({ status: Type.Optional(status), ...listFields }),
    result: PageOf(RustCodeToolSummary),
    example: {},
  })),
};
export type RustCodeToolMethods = MethodsOf<typeof rustCodeToolMethods>;
