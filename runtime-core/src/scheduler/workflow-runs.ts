import type { WorkflowRunWithSteps } from '#protocol';
import { workflowSteps } from '#store';
import type { Execution } from '../context.ts';
import { type Executions, RETRIES_PER_SECOND } from './executions.ts';

const [FIRST_PAUSE_MS, MAX_PAUSE_MS] = [1000, 16_000];

/** For a run with a ready step that could not start, for want of a capability or a target. */
interface Pause {
  readonly ms: number;
  readonly until: number;
  /** When its newest ready step became so. Another one ends the pause. */
  readonly newestAt: unknown;
}

/** Executes the workflow runs that have a capability step ready. */
export class WorkflowRuns {
  readonly #executions: Executions;
  readonly #read: Execution['read'];
  #pauses = new Map<string, Pause>();

  constructor(executions: Executions, { read }: Pick<Execution, 'read'>) {
    this.#executions = executions;
    this.#read = read;
  }

  async start(): Promise<void> {
    const found = await this.#read(({ tx, now }) => workflowSteps.runsWithWork(tx, { now }));
    const ready = new Map(found.map(({ id, newestAt }) => [id, newestAt]));
    this.#pauses = new Map([...this.#pauses].filter(([id, { newestAt }]) => ready.get(id) === newestAt));
    const now = performance.now();
    const fresh = [...ready.keys()].filter((id) => !this.#pauses.has(id));
    const retried = [...this.#pauses].filter(([, { until }]) => until <= now).map(([id]) => id);
    for (const id of this.#executions.admit([...fresh, ...retried]))
      this.#executions.start(id, (run) =>
        this.#ended(id, run as WorkflowRunWithSteps | undefined, ready.get(id)),
      );
  }

  #ended(id: string, run: WorkflowRunWithSteps | undefined, newestAt: unknown): void {
    if (run && !run.steps.some(({ kind, status }) => kind === 'capability' && status === 'ready'))
      return void this.#pauses.delete(id);
    const ms = Math.min(MAX_PAUSE_MS, 2 * (this.#pauses.get(id)?.ms ?? FIRST_PAUSE_MS / 2));
    const until = performance.now() + Math.max(ms, (1000 * this.#pauses.size) / RETRIES_PER_SECOND);
    this.#pauses.set(id, { ms, until, newestAt });
  }
}
