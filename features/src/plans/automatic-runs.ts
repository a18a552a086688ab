import { type Job, machineOf, MAX_EXECUTIONS, RETRIES_PER_SECOND, type Scheduler } from '#engine';
import { automaticRuns } from '#store';

/**
 * Executes the open runs of `autoEndToEnd` goals. A change that a run may wait for marks it as due. What marks
 * nothing, such as a lease that lapses or a capability that is bound, is found by polling all of them slowly.
 */
export function executeAutomaticRuns(scheduler: Scheduler): Job {
  const { read, write } = scheduler;
  const executions = scheduler.executionsOf('run/execute');
  let [afterSeq, pollAt] = [0, 0];
  return async () => {
    const marked = await read((context) =>
      automaticRuns.due(context.tx, { machine: machineOf(context), limit: 2 * MAX_EXECUTIONS }),
    );
    const due = executions.admit(marked.map(({ runId }) => runId));
    // Cleared first, so that a change which comes while the run executes marks it again.
    if (due.length > 0)
      await write(({ tx }) => Promise.all(due.map(async (runId) => automaticRuns.clearDue(tx, { runId }))));
    for (const id of due) executions.start(id);

    if (performance.now() < pollAt) return;
    pollAt = performance.now() + 900;
    const next = await read((context) =>
      automaticRuns.open(context.tx, { machine: machineOf(context), afterSeq, limit: RETRIES_PER_SECOND }),
    );
    afterSeq = next.length < RETRIES_PER_SECOND ? 0 : (next.at(-1)?.seq ?? 0);
    for (const id of executions.admit(next.map((run) => run.id))) executions.start(id);
  };
}
