import { type HolonError, notFound, quote } from '#protocol';
import type { Context, RegisteredCapability } from '../handlers/context.ts';

export async function findCapability(
  context: Context,
  key: string,
): Promise<RegisteredCapability | undefined> {
  const fixed = context.services.capabilities.get(key);
  if (fixed) return fixed;
  for (const { capabilitySource } of context.services.features) {
    const stored = await capabilitySource?.find(context, key);
    if (stored) return stored;
  }
  return undefined;
}

export async function capabilityKeys(context: Context): Promise<string[]> {
  const { capabilities, features } = context.services;
  let keys = [...capabilities.keys()];
  for (const { capabilitySource } of features)
    keys = keys.concat((await capabilitySource?.keys(context)) ?? []);
  return [...new Set(keys)];
}

export function noCapability(key: string): HolonError {
  return notFound(`There is no capability ${quote(key)}.`, 'See the keys with capability-catalog/list.', {
    id: key,
  });
}

export function isRepeatable({ idempotent, effect }: RegisteredCapability): boolean {
  return idempotent === true || effect === 'read-only';
}
