/** Where the engine and the wiring ask the features, which they cannot import. */
import { type Awaitable, InboxItem } from '#protocol';
import type { Waiting } from '#store';

export interface InboxSource<Context> {
  /** How many items wait. Left out where the engine's tally of steps, or the count of turns, includes them. */
  count?(context: Context): Promise<number>;
  /** `parsed` is a large value that had to be loaded, which counts towards the page once. */
  describe(
    context: Context,
    item: Waiting,
  ): Awaitable<{ readonly summary: string; readonly parsed?: { readonly bytes: number } }>;
}

/** The capabilities that a feature keeps in the database. */
export interface CapabilitySource<Context, Capability> {
  find(context: Context, key: string): Promise<Capability | undefined>;
  keys(context: Context): Promise<string[]>;
}

export interface Hooks<Context, Capability> {
  readonly inboxSources?: Partial<Record<InboxItem['kind'], InboxSource<Context>>>;
  readonly capabilitySource?: CapabilitySource<Context, Capability>;
  /** Runs once for each database, in the transaction that initializes it. */
  readonly onInitialize?: (context: Context) => Promise<unknown>;
  /** Ends some of the goal's open work, and returns whether none was left. */
  readonly onGoalCancelled?: (context: Context, goalId: string) => Promise<boolean>;
}
