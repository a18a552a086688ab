import {
  capabilityEffects,
  type CatalogEntry,
  HolonError,
  type JsonObject,
  type ListParams,
  type Page,
  pointerTo,
  quote,
} from '#protocol';
import { rustCodeTools, type StoredCapability, storedCapabilities } from '#store';
import { badFile } from '../config/files.ts';
import type { Configuration } from '../config/load-configuration.ts';
import type { Context } from '../context.ts';
import { pageByKey } from '../page-by-key.ts';
import type { Capability } from '../ports.ts';
import { toolCapability } from '../rust/frozen-tool.ts';
import { builtins } from './builtins.ts';
import type { Listed } from './capability.ts';
import { commandCapability } from './command.ts';
import { schemaFault } from './schemas.ts';

/** The capabilities that this process brings. No stored skill can take one's key. */
export function fixedCapabilities(
  configuration: Configuration,
  embedded: readonly Capability[],
): Map<string, Listed> {
  const fixed = new Map(builtins(configuration).map((capability) => [capability.key, capability]));
  for (const own of embedded) {
    const { key, effect, inputSchema, outputSchema, run } = own;
    const whole = key && inputSchema && typeof run === 'function' && capabilityEffects.includes(effect);
    const fault = !whole
      ? 'needs a key, an effect, an inputSchema and run'
      : fixed.has(key)
        ? 'has a key that is taken'
        : (schemaFault(inputSchema) ?? schemaFault(outputSchema));
    if (fault) throw new TypeError(`The capability "${key}" ${fault}.`);
    fixed.set(key, { adapter: 'embedder', ...own, source: 'embedder' });
  }
  for (const [key, { value, source, vouched }] of configuration.commands) {
    const { command: argv, effect = 'irreversible', idempotent, dryRunArgs, ...rest } = value;
    const fault = fixed.has(key) ? 'is the key of another capability' : schemaFault(rest.inputSchema);
    if (fault) throw badFile(source, fault, pointerTo('/capabilities', key));
    const claims = vouched
      ? ({ source: 'user-config', effect, idempotent, dryRunArgs } as const)
      : ({ source: 'project-config', effect: 'irreversible' } as const);
    fixed.set(key, commandCapability({ ...rest, ...claims, key, argv, stdin: 'input' }));
  }
  return fixed;
}

function fromSkill({ id, skillDefinitionId, definition, binding }: StoredCapability): Listed {
  const { claimedEffect: _unvouched, ...described } = definition;
  const unbound = { kind: 'capability-unbound', message: `The capability ${quote(id)} has not been bound.` };
  const inert = {
    kind: 'capability-missing',
    message: `The capability ${quote(id)} names no program to run as a subprocess.`,
  };
  return commandCapability({
    ...described,
    source: 'skill',
    skillDefinitionId,
    effect: binding?.effect ?? 'irreversible',
    dryRunArgs: binding?.dryRunArgs,
    blocked: definition.argv === undefined ? inert : binding === null ? unbound : undefined,
  });
}

export async function findCapability(context: Context, key: string): Promise<Listed | undefined> {
  const fixed = context.services.capabilities.get(key);
  if (fixed) return fixed;
  const tool =
    key.startsWith('rust/') && (await rustCodeTools.newest(context, { capability: key, status: 'tested' }));
  if (tool) return toolCapability(tool);
  const stored = await storedCapabilities.find(context, { id: key });
  return stored && fromSkill(stored);
}

export async function capabilityKeys(context: Context): Promise<string[]> {
  const skills = (await storedCapabilities.pick(context, {}, ['id'])).map(({ id }) => id);
  const tools = (await rustCodeTools.pick(context, { status: 'tested' }, ['capability'])).map(
    ({ capability }) => capability,
  );
  return [...new Set([...skills, ...tools, ...context.services.capabilities.keys()])];
}

export function pageOfCapabilities<Item>(
  context: Context,
  name: string,
  paging: ListParams,
  present: (capability: Listed) => Item,
): Promise<Page<Item>> {
  const load = async (key: string): Promise<{ item: Item }> => ({
    item: present((await findCapability(context, key)) as Listed),
  });
  return pageByKey(
    { name, entries: () => capabilityKeys(context), keyOf: (key) => key, load },
    paging,
    context.limits,
  );
}

export function noCapability(key: string): HolonError {
  return new HolonError('not_found', `There is no capability ${quote(key)}.`, {
    fix: 'See the keys with capability-catalog/list.',
    details: { id: key },
  });
}

export function catalogEntry(capability: Listed): CatalogEntry {
  const {
    key,
    effect,
    blocked,
    source,
    description,
    adapter = source,
    inputSchema,
    outputSchema = {},
  } = capability;
  return {
    id: key,
    effect,
    available: blocked === undefined,
    source,
    description,
    adapter,
    idempotent: isRepeatable(capability),
    supportsDryRun: capability.dryRun !== undefined,
    skillDefinitionId: capability.skillDefinitionId ?? null,
    blockedReasons: blocked ? [blocked] : [],
    // Copies, so that no caller can change what inputs are checked against.
    inputSchema: structuredClone(inputSchema) as JsonObject,
    outputSchema: structuredClone(outputSchema) as JsonObject,
  };
}

export function isRepeatable({ idempotent, effect }: Listed): boolean {
  return idempotent === true || effect === 'read-only';
}
