import { resolve } from 'node:path';
import {
  compileAhead,
  type Context,
  type FeatureHandlers,
  listOf,
  schemaFault,
  sha256,
  writeInSlices,
} from '#engine';
import {
  conflict,
  invalidParam,
  type JsonObject,
  notFound,
  type ParamsOf,
  quote,
  type SkillDefinition,
  type SkillMethods,
  type SkillSource,
  wireBytes,
} from '#protocol';
import {
  capabilityBindings,
  type NewRecord,
  skillDefinitions,
  skillSources,
  type Sliced,
  storedCapabilities,
} from '#store';
import { discover, type Discovery } from '../skills/discover.ts';
import { readElegy, type Skill } from '../skills/elegy.ts';

type Stamped = { id?: string; metadata?: JsonObject };

/** Half a record, which leaves room for the fields that storing adds. */
const MAX_SKILL_BYTES = 1024 * 1024;

export const skillHandlers: FeatureHandlers<SkillMethods> = {
  async 'skill-source/register'(params, execution) {
    if (params.kind === 'builtin')
      return execution.write((context) => registerSource(context, 'builtin', 'builtin', params));
    if (params.location === undefined)
      throw invalidParam(
        '/location',
        'is required for a directory',
        'Give the folder that holds the skills.',
      );
    const location = resolve(execution.services.workingDirectory, params.location);
    const found = params.discover
      ? await discover(location, (skill) => compileSchemas(skill).then(() => checkSkill(skill)))
      : undefined;
    return execution.write(async (context) => {
      const source = await registerSource(context, 'directory', location, params);
      return found ? storeDiscovery(context, source, found) : source;
    });
  },

  'skill-source/list': listOf(skillSources),

  'skill-definition/create': {
    prepare: (params) => compileSchemas(skillOf(params)),
    handle(params, context) {
      const skill = skillOf(params);
      checkSkill(skill);
      return storeSkill(context, { ...skill, id: params.id, metadata: params.metadata });
    },
  },

  'skill-definition/list': listOf(skillDefinitions, { sourceId: skillSources }),

  async 'capability-binding/create'(params, context) {
    const {
      capability,
      skillDefinitionId,
      effect = 'irreversible',
      supportsDryRun = params.dryRunArgs !== undefined,
    } = params;
    const { capabilities } = await skillDefinitions.read(context, skillDefinitionId);
    if (context.services.capabilities.has(capability)) {
      throw conflict(
        `${quote(capability)} is built in or configured, so no skill can stand for it.`,
        'Give the skill’s capability another key.',
      );
    }
    const definition = capabilities.find(({ key }) => key === capability);
    if (definition === undefined) {
      throw notFound(
        `The skill ${quote(skillDefinitionId)} has no capability ${quote(capability)}.`,
        `It has: ${capabilities.map(({ key }) => key).join(', ') || 'none'}.`,
      );
    }
    const dryRunArgs = supportsDryRun ? (params.dryRunArgs ?? ['--dry-run']) : null;
    const binding = await capabilityBindings.create(context, {
      ...params,
      effect,
      supportsDryRun,
      dryRunArgs,
    });
    await storedCapabilities.update(context, await storedCapabilities.read(context, capability), {
      skillDefinitionId,
      definition,
      binding,
    });
    return binding;
  },

  'capability-binding/list': listOf(capabilityBindings),
};

/** It is indexed, and an entry of PostgreSQL's index has room for little more. */
const MAX_LOCATION_BYTES = 2048;

/** Registering a place again returns its record. */
export async function registerSource(
  context: Context,
  kind: SkillSource['kind'],
  location: string,
  params: Stamped,
): Promise<SkillSource> {
  if (Buffer.byteLength(location) > MAX_LOCATION_BYTES)
    throw invalidParam(
      '/location',
      `is a path of more than ${MAX_LOCATION_BYTES} bytes`,
      'Use a link with a shorter one.',
    );
  const source = await skillSources.find(context, { kind, location });
  if (source && params.id !== undefined && params.id !== source.id) {
    throw conflict(`That place is registered as ${quote(source.id)}.`, 'Leave the id out.', {
      id: source.id,
    });
  }
  return source ?? skillSources.create(context, { ...params, kind, location, problems: [] });
}

/** Adds only the skills that have changed, so one that was cut short is finished by doing it again. */
function storeDiscovery(
  first: Context,
  { id: sourceId }: SkillSource,
  { skills, problems }: Discovery,
): Promise<Sliced<SkillSource>> {
  let next = 0;
  return writeInSlices(first, async (context) => {
    const skill = skills[next++];
    if (skill === undefined)
      return skillSources.update(context, await skillSources.read(context, sourceId), {
        discovered: skills.length,
        problems,
        updatedAt: context.now,
      });
    const id = `skill-${sha256(JSON.stringify([sourceId, skill])).slice(0, 24)}`;
    if ((await skillDefinitions.identity(context, id)) === undefined)
      await storeSkill(context, { ...skill, sourceId, id });
    return undefined;
  });
}

function skillOf(params: ParamsOf<SkillMethods['skill-definition/create']>): Skill {
  const { elegy, name, description = null, instructions = null, capabilities } = params;
  const fix = 'Give either a name with the other native fields, or elegy alone.';
  if (elegy && (name ?? description ?? instructions ?? capabilities) !== undefined)
    throw invalidParam('/elegy', 'cannot be given with native fields', fix);
  if (!elegy && name === undefined) throw invalidParam('/name', 'is required', fix);
  return elegy
    ? readElegy(elegy)
    : { name: name ?? '', format: 'native', description, capabilities: capabilities ?? [], instructions };
}

async function compileSchemas(skill: Skill): Promise<void> {
  if (wireBytes(skill) <= MAX_SKILL_BYTES)
    await compileAhead(skill.capabilities.map(({ inputSchema }) => inputSchema));
}

function checkSkill(skill: Skill): void {
  if (skill.name.length > 512 || wireBytes(skill) > MAX_SKILL_BYTES)
    throw invalidParam('', 'is too large for a skill', 'Split it into several.');
  const base = skill.format === 'elegy-v2' ? '/elegy/capabilities' : '/capabilities';
  skill.capabilities.forEach(({ key, inputSchema, argv }, index) => {
    const repeated = skill.capabilities.findIndex((other) => other.key === key) !== index;
    if (repeated) throw invalidParam(`${base}/${index}`, `repeats the key ${quote(key)}`);
    if (argv?.[0]?.includes('${'))
      throw invalidParam(`${base}/${index}`, 'must name its program without a placeholder');
    const fault = schemaFault(inputSchema);
    if (fault) throw invalidParam(`${base}/${index}/inputSchema`, fault);
  });
}

async function storeSkill(context: Context, skill: NewRecord<SkillDefinition>): Promise<SkillDefinition> {
  const stored = await skillDefinitions.create(context, skill);
  for (const definition of stored.capabilities) {
    const current = await storedCapabilities.find(context, { id: definition.key });
    const fields = { skillDefinitionId: stored.id, definition };
    if (current === undefined) await storedCapabilities.create(context, { id: definition.key, ...fields });
    // A binding vouches for the program that it saw, so a newer definition does not replace a bound one.
    else if (current.binding === null) await storedCapabilities.update(context, current, fields);
  }
  return stored;
}
