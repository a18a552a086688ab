import * as Type from 'typebox';
import {
  changingRecordFields,
  Count,
  creationFields,
  Flag,
  FreeForm,
  Id,
  Key,
  Name,
  Nullable,
  OneOf,
  recordFields,
  Text,
} from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { creates, lists } from '../shapes.ts';
import { CapabilityEffect } from './policy.ts';

const kind = OneOf(['builtin', 'directory'], 'Where the skills are.');
const location = Name('The folder, for a directory.');

export const SkillSource = Type.Object(
  {
    id: Id('The source’s id.'),
    kind,
    location,
    discovered: Nullable(Count('How many skills the latest discovery found.')),
    problems: Type.Array(Type.Object({ path: Text('The file.'), message: Text('What is wrong with it.') })),
    ...changingRecordFields,
  },
  { title: 'SkillSource' },
);
export type SkillSource = Type.Static<typeof SkillSource>;

export const capabilityKey = Type.String({
  description: 'The capability’s key.',
  pattern: '^[A-Za-z0-9][A-Za-z0-9._/-]{0,127}$',
  $comment: 'must be 1 to 128 letters, digits or . _ / -, starting with a letter or digit',
});
export const argv = Type.Array(Type.String(), {
  description: 'The program and its arguments. No shell reads them.',
  minItems: 1,
});
export const timeoutMs = Count('How long it may take.', { minimum: 1, maximum: 24 * 60 * 60 * 1000 });

export const SkillCapability = Type.Object(
  {
    key: capabilityKey,
    description: Type.Optional(Text('What it does.')),
    argv: Type.Optional(argv),
    inputSchema: Type.Optional(FreeForm('The JSON Schema of its input, whose fields fill ${name} in argv.')),
    stdin: Type.Optional(
      OneOf(['input', 'field'], 'What the program reads: the whole input as JSON, or its field "stdin".'),
    ),
    timeoutMs: Type.Optional(timeoutMs),
    claimedEffect: Type.Optional(CapabilityEffect),
  },
  { title: 'SkillCapability' },
);
export type SkillCapability = Type.Static<typeof SkillCapability>;

const skillDefinitionId = Id('The skill definition’s id.');
const name = Key('The skill’s name.');
const description = Text('What the skill is for.');
const instructions = Text('How to use it: the body of a SKILL.md.');
const capabilities = Type.Array(SkillCapability, {
  description: 'What it offers. None runs until it is bound.',
  maxItems: 200,
});

export const SkillDefinition = Type.Object(
  {
    id: skillDefinitionId,
    name,
    format: OneOf(['native', 'skill-md', 'elegy-v2'], 'What it was read from.'),
    description: Nullable(description),
    sourceId: Nullable(Id('The source that it was discovered in.')),
    location: Nullable(Text('Its file.')),
    capabilities,
    instructions: Nullable(instructions),
    ...recordFields,
  },
  { title: 'SkillDefinition' },
);
export type SkillDefinition = Type.Static<typeof SkillDefinition>;

const supportsDryRun = Flag('Whether the program changes nothing when dryRunArgs are added.');
export const dryRunArgs = Type.Array(Type.String(), {
  description: 'The arguments that make it a dry run.',
  minItems: 1,
});

export const CapabilityBinding = Type.Object(
  {
    id: Id('The binding’s id.'),
    capability: capabilityKey,
    skillDefinitionId,
    effect: CapabilityEffect,
    supportsDryRun,
    dryRunArgs: Nullable(dryRunArgs),
    ...recordFields,
  },
  { title: 'CapabilityBinding' },
);
export type CapabilityBinding = Type.Static<typeof CapabilityBinding>;

export const skillMethods = {
  'skill-source/register': methodDefinition(() => ({
    summary: 'Register a folder of skills. Discovery reads SKILL.md and Elegy v2 files, and runs nothing.',
    effect: 'execute',
    params: Type.Object({
      kind,
      location: Type.Optional(location),
      discover: Type.Optional(Flag('Read the folder now. Register it again to pick up changes.')),
      ...creationFields,
    }),
    result: SkillSource,
    errors: ['not_found', 'conflict'],
    example: { kind: 'directory', location: '/srv/shop/skills' },
  })),
  'skill-source/list': methodDefinition(() => ({
    summary: 'List skill sources.',
    ...lists(SkillSource),
    example: {},
  })),
  'skill-definition/create': methodDefinition(() => ({
    summary: 'Define a skill by its fields, or import a whole Elegy v2 document.',
    ...creates(SkillDefinition, {
      name: Type.Optional(name),
      description: Type.Optional(description),
      instructions: Type.Optional(instructions),
      capabilities: Type.Optional(capabilities),
      elegy: Type.Optional(FreeForm('An Elegy v2 skill definition, in place of the other fields.')),
    }),
    errors: ['conflict'],
    example: {
      id: 'git',
      name: 'git',
      capabilities: [{ key: 'git/status', argv: ['git', 'status', '--short'] }],
    },
  })),
  'skill-definition/list': methodDefinition(() => ({
    summary: 'List skill definitions.',
    ...lists(SkillDefinition, { sourceId: Type.Optional(Id('Only those of this source.')) }),
    example: {},
  })),
  'capability-binding/create': methodDefinition(() => ({
    summary:
      'Let a skill’s capability run, and vouch for its effect (by default irreversible). The newest binding counts.',
    ...creates(CapabilityBinding, {
      capability: capabilityKey,
      skillDefinitionId,
      effect: Type.Optional(CapabilityEffect),
      supportsDryRun: Type.Optional(supportsDryRun),
      dryRunArgs: Type.Optional(dryRunArgs),
    }),
    example: { capability: 'git/status', skillDefinitionId: 'git', effect: 'read-only' },
  })),
  'capability-binding/list': methodDefinition(() => ({
    summary: 'List bindings.',
    ...lists(CapabilityBinding),
    example: {},
  })),
};
export type SkillMethods = MethodsOf<typeof skillMethods>;
