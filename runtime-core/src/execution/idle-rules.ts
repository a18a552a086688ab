import type { PolicyRule } from '#protocol';
import { AGENT_TOOLS } from '../agent/permissions.ts';
import { capabilityKeys } from '../capabilities/catalog.ts';
import type { Engine } from '../engine.ts';
import { namesCapability } from './policy.ts';

/** The policy's rules whose pattern fits nothing that Holon itself would ask about. */
export async function idleRules(engine: Engine): Promise<PolicyRule[]> {
  const { configuration, capabilities } = engine.services;
  const keys = await engine
    .transactions()
    .read(capabilityKeys)
    .catch(() => capabilities.keys());
  const names = [...keys, ...AGENT_TOOLS, 'rust-code-tool/build', 'rust-code-tool/test'];
  const { rules, restrictions } = configuration.policy;
  return [...rules, ...restrictions].filter((rule) => !names.some((name) => namesCapability(rule, name)));
}
