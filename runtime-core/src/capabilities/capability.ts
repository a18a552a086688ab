import type { Static, TObject } from 'typebox';
import { type Awaitable, type CapabilityEffect, type CatalogEntry, HolonError, type Reason } from '#protocol';
import type { Execution } from '../context.ts';

export interface CapabilityContext {
  /** Aborts when the run or the call is cancelled. */
  readonly signal: AbortSignal;
  /** The root of the goal's workspace, or else the working directory. */
  readonly root: string;
  readonly goalId: string | null;
  /** Stores evidence before going on, such as what a reversible change is about to replace. */
  readonly keep: (summary: string, data: unknown) => Promise<void>;
}

/** A typed port to the world outside the database. To fail, throw. */
export interface Capability<Context = CapabilityContext> {
  readonly key: string;
  readonly description: string;
  readonly effect: CapabilityEffect;
  /** Lets a run repeat it by itself after a crash. */
  readonly idempotent?: boolean;
  readonly adapter?: string;
  /** JSON Schemas, draft-07. */
  readonly inputSchema: object;
  readonly outputSchema?: object;
  readonly run: (input: never, context: Context) => Awaitable<unknown>;
  /** Says what `run` would do, and changes nothing. */
  readonly dryRun?: (input: never, context: Context) => Awaitable<unknown>;
}

/** Holon's own adapters also reach the store and the configuration. */
export interface AdapterContext extends CapabilityContext {
  readonly execution: Execution;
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
export function failed(message: string, output?: unknown): HolonError {
  return new HolonError('capability_failed', message, {
    details: output === undefined ? undefined : { output },
  });
}
