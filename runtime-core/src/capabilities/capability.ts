import type { Static, TObject } from 'typebox';
import {
  type Awaitable,
  type CatalogEntry,
  HolonError,
  type Policy,
  type Reason,
  type Trust,
} from '#protocol';
import type { Execution } from '../context.ts';
import type { Capability, CapabilityContext } from '../ports.ts';

/** Holon's own adapters also reach the store and the configuration. */
export interface AdapterContext extends CapabilityContext {
  readonly execution: Execution;
  /** Of the run that it is a step of. */
  readonly owner?: { readonly trust: Trust; readonly policy: Policy | null };
}

/** A capability as the catalog holds it. */
export interface Listed extends Capability<AdapterContext> {
  readonly source: CatalogEntry['source'];
  readonly skillDefinitionId?: string;
  /** Why it cannot run. */
  readonly blocked?: Reason;
  /** The program behind a command, which an approval covers along with the input. */
  readonly argv?: readonly string[];
}

type Adapter<Input extends TObject> = (input: Static<Input>, context: AdapterContext) => Awaitable<unknown>;

export function builtin<Input extends TObject>(
  definition: Omit<Capability, 'inputSchema' | 'run' | 'dryRun'> & {
    input: Input;
    run: Adapter<Input>;
    dryRun?: Adapter<Input>;
  },
): Listed {
  const { input, ...rest } = definition;
  return { ...rest, inputSchema: { ...input, additionalProperties: false }, source: 'builtin' };
}

export function blocked(reasons: readonly Reason[], fix: string): HolonError {
  return new HolonError('blocked', reasons.map(({ message }) => message).join(' '), {
    fix,
    details: { reasons },
  });
}

/** `output` is what there is to show of the attempt, and is kept as its evidence. */
export function failed(message: string, output?: unknown, fix?: string): HolonError {
  return new HolonError('capability_failed', message, {
    fix,
    details: output === undefined ? undefined : { output },
  });
}
