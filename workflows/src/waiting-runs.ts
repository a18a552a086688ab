import type { FunctionClaim } from '#protocol';
import type { Replay } from './replay.ts';

const [MAX_SHORT, MAX_LONG] = [500, 100];
/** From this many steps on a replay is costly, and a crowd of short runs must not push the run out. */
const LONG_FROM_STEPS = 100;

interface Kept {
  readonly replay: Replay;
  readonly attempt: number;
}

/** The functions that wait, kept as they are so that they can go on without a replay. One that is dropped is simply never resumed. */
export class WaitingRuns {
  readonly #short = new Map<string, Kept>();
  readonly #long = new Map<string, Kept>();

  keep(replay: Replay, { workflowRunId, attempt }: FunctionClaim): void {
    const [runs, most] = replay.size < LONG_FROM_STEPS ? [this.#short, MAX_SHORT] : [this.#long, MAX_LONG];
    runs.set(workflowRunId, { replay, attempt });
    if (runs.size > most) runs.delete(runs.keys().next().value as string);
  }

  /** Nothing, if another worker has had the run since, or the claim is for its undo. */
  take({ workflowRunId, attempt, seed, undoing }: FunctionClaim): Replay | undefined {
    const kept = this.#short.get(workflowRunId) ?? this.#long.get(workflowRunId);
    this.#short.delete(workflowRunId);
    this.#long.delete(workflowRunId);
    return kept?.attempt === attempt - 1 && kept.replay.seed === seed && !undoing ? kept.replay : undefined;
  }
}
