/** What a transaction knows of the heads of its lines, kept in step with what it writes, so that a group of claims reads them once. */
import { sqlOf, type Transaction } from '../transaction.ts';
import type { StepState } from './workflow-step.ts';

/** Where a worker takes its steps from. Within it, steps that share a queue and a rank form a lane. */
export interface Line {
  /** '' for the external steps of graphs, or the id of a function. */
  readonly id: string;
  readonly queue?: string;
  /** Only the steps of this run and its descendants. */
  readonly familyId?: string;
  /** For graphs: all queues as one. That is quicker to search, but a queue that is held up hides the others. */
  readonly merged?: boolean;
}

export interface Heads {
  /** The first steps of each lane, the best first. Some may not be due yet. */
  readonly steps: readonly StepState[];
  /** When the first step that is left out becomes due. */
  readonly nextAt: string | undefined;
  /** A step that is due was left out, because another writer has its run. */
  readonly skipped: boolean;
}

interface Known extends Heads {
  readonly line: Line;
  readonly steps: StepState[];
  /** Those of `steps` that are as they were read. */
  readonly fetched: Set<StepState>;
  /** How many steps can be taken before one that was never read may be next. */
  spare: number;
}

/** Past this, reading the heads again is cheaper than searching them. */
const MAX_ADDED = 256;
const CACHE_KEY = 'lines';

export const lineKey = ({ id, queue, familyId, merged }: Line): string =>
  `${id} ${familyId} ${merged} ${queue ?? ''}`;
const knownIn = (tx: Transaction): Map<string, Known> | undefined =>
  sqlOf(tx).cache.get(CACHE_KEY) as Map<string, Known> | undefined;

function isIn({ id, queue }: Line, step: StepState): boolean {
  return id === '' ? step.kind === 'external' && step.channel === (queue ?? step.channel) : step.line === id;
}

/** By priority, of which the lowest bit of a rank is no part, and then by how long they have waited. */
export function inClaimOrder(a: StepState, b: StepState): number {
  const [at, other] = [a.claimableAt as string, b.claimableAt as string];
  return (a.rank >> 1) - (b.rank >> 1) || (at < other ? -1 : Number(at > other));
}

export const knownLines = {
  get: (tx: Transaction, line: Line): Readonly<Known> | undefined => knownIn(tx)?.get(lineKey(line)),

  set(tx: Transaction, line: Line, heads: Heads, spare: number): Heads {
    const known = {
      ...heads,
      line,
      steps: heads.steps.toSorted(inClaimOrder),
      fetched: new Set(heads.steps),
      spare,
    };
    sqlOf(tx).cache.set(CACHE_KEY, (knownIn(tx) ?? new Map()).set(lineKey(line), known));
    return known;
  },

  noteSaved(tx: Transaction, step: StepState): void {
    for (const known of knownIn(tx)?.values() ?? []) {
      if (!isIn(known.line, step)) continue;
      const { steps, fetched, line } = known;
      const was = steps.findIndex(
        (one) => one.position === step.position && one.workflowRunId === step.workflowRunId,
      );
      if (was >= 0 && fetched.delete(steps.splice(was, 1)[0] as StepState)) known.spare--;
      if (step.claimableAt === null) continue;
      // A step does not tell whose family it is in.
      if (line.familyId !== undefined || steps.length - fetched.size >= MAX_ADDED) known.spare = 0;
      else steps.splice(steps.findLastIndex((one) => inClaimOrder(one, step) <= 0) + 1, 0, step);
    }
  },
};
