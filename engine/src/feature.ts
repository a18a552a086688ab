import type { Expected } from '#store';
import { Context, type RegisteredCapability } from './handlers/context.ts';
import type { Hooks } from './handlers/hooks.ts';
import type { Settings } from './handlers/settings.ts';
import type { Job, Scheduler } from './scheduler/scheduler.ts';

/** All that a folder of `features` adds to the runtime. */
export interface Feature extends Hooks<Context, RegisteredCapability> {
  /** By method name. The `FeatureHandlers` that it is made of are checked against the contract. */
  readonly handlers: object;
  readonly capabilities?: (settings: Settings) => readonly RegisteredCapability[];
  /** What the scheduler does for it while nobody calls. */
  readonly jobs?: (scheduler: Scheduler) => readonly Job[];
  /** Fetches at once what a group of writes is about to read, where each read would be a round trip. */
  readonly readAhead?: (calls: readonly Expected[], context: Context) => Promise<void>;
}
