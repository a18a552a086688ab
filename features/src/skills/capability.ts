import type { CapabilitySource, Context, RegisteredCapability } from '#engine';
import { quote } from '#protocol';
import { storedCapabilities, type StoredCapability } from '#store';
import { commandCapability } from '../capabilities/index.ts';

function fromSkill({ id, skillDefinitionId, definition, binding }: StoredCapability): RegisteredCapability {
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

export const skillCapabilities: CapabilitySource<Context, RegisteredCapability> = {
  async find(context, key) {
    const stored = await storedCapabilities.find(context, { id: key });
    return stored && fromSkill(stored);
  },
  keys: async (context) => (await storedCapabilities.pick(context, {}, ['id'])).map(({ id }) => id),
};
