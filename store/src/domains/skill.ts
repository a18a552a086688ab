import * as Type from 'typebox';
import { CapabilityBinding, RustCodeTool, SkillCapability, SkillDefinition, SkillSource } from '#protocol';
import { RecordTable } from '../record-table.ts';

export const skillSources = new RecordTable<SkillSource>('skillSources', 'skill source', SkillSource);
export const skillDefinitions = new RecordTable<SkillDefinition>(
  'skillDefinitions',
  'skill definition',
  SkillDefinition,
);
export const capabilityBindings = new RecordTable<CapabilityBinding>(
  'capabilityBindings',
  'binding',
  CapabilityBinding,
);

/** One row for each key: what its newest binding names or, until there is one, its newest definition. */
const StoredCapability = Type.Object({
  id: Type.String(),
  skillDefinitionId: Type.String(),
  definition: SkillCapability,
  binding: Type.Union([CapabilityBinding, Type.Null()]),
  createdAt: Type.String(),
});
export type StoredCapability = Type.Static<typeof StoredCapability>;

export const storedCapabilities = new RecordTable<StoredCapability>(
  'storedCapabilities',
  'capability',
  StoredCapability,
);

export const rustCodeTools = new RecordTable<RustCodeTool>('rustCodeTools', 'Rust tool', RustCodeTool);
