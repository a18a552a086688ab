import type { Line } from './domains/known-lines.ts';

/**
 * What a write says beforehand of the rows that it is about. On a server, such a write runs beside those of
 * other processes, and the rows for a whole group are locked and read at once. Leaving something out costs a
 * round trip and is never wrong: a row is locked when it is first read, and a write without its lock is run again alone.
 */
export interface Footprint {
  readonly operationId?: string;
  /** The goal whose log it adds to, and the turn that it names there. */
  readonly goalId?: string;
  readonly turnId?: string;
  /** A workflow run, and the steps of it that it moves. */
  readonly runId?: string;
  readonly stepKeys?: readonly string[];
  /** Spares looking for a function's rows. */
  readonly isGraph?: boolean;
  /** It may end the run, and then has to tell its parent. */
  readonly endsRun?: boolean;
  /** It takes up to `count` steps from the heads of these lines. */
  readonly claims?: { readonly lines: readonly Line[]; readonly count: number };
}
