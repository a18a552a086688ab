/** What an embedder implements. Apart from the rest, so that their declarations reach nothing of the store's. */
import type { Awaitable, CapabilityEffect } from '#protocol';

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
