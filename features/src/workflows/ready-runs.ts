import { type Job, machineOf, RETRIES_PER_SECOND, type Scheduler } from '#engine';
import type { WorkflowRunWithSteps } from '#protocol';
import { workflowSteps } from '#store';

const [FIRST_PAUSE_MS, MAX_PAUSE_MS] = [1000, 16_000];

/** For a run with a ready step that could not start, for want of a capability or a target. */
interface Pause {
  readonly ms: number;
  readonly until: number;
  /** When its newest ready step became so. Another one ends the pause. */
  readonly newestAt: unknown;
}

/** Executes the workflow runs that have a capability step ready. */
export function executeReadyRuns(scheduler: Scheduler): Job {
  const executions = scheduler.executionsOf('workflow-run/execute-ready');
  let pauses = new Map<string, Pause>();

  function onEnd(id: string, run: WorkflowRunWithSteps | undefined, newestAt: unknown): void {
    if (run && !run.steps.some(({ kind, status }) => kind === 'capability' && status === 'ready'))
      return void pauses.delete(id);
    const ms = Math.min(MAX_PAUSE_MS, 2 * (pauses.get(id)?.ms ?? FIRST_PAUSE_MS / 2));
    const until = performance.now() + Math.max(ms, (1000 * pauses.size) / RETRIES_PER_SECOND);
    pauses.set(id, { ms, until, newestAt });
  }

  return async () => {
    const found = await scheduler.read((context) =>
      workflowSteps.runsWithWork(context.tx, { now: context.now, machine: machineOf(context) }),
    );
    const ready = new Map(found.map(({ id, newestAt }) => [id, newestAt]));
    pauses = new Map([...pauses].filter(([id, { newestAt }]) => ready.get(id) === newestAt));
    const now = performance.now();
    const fresh = [...ready.keys()].filter((id) => !pauses.has(id));
    const retried = [...pauses].filter(([, { until }]) => until <= now).map(([id]) => id);
    for (const id of executions.admit([...fresh, ...retried]))
      executions.start(id, (run) => onEnd(id, run as WorkflowRunWithSteps | undefined, ready.get(id)));
  };
}
