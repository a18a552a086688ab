/** What the host and the CLI use of a runtime, beyond its public face. */
import { dueSteps, runJobs, type SchedulerOptions } from '#engine';
import { defaultLimits } from '#protocol';
import { facts, unfinishedGoal } from '#store';
import { Core } from './core.ts';
import { features } from './features.ts';
import { CORE, type Runtime } from './runtime.ts';

export function coreOf(runtime: Pick<Runtime, typeof CORE>): Core {
  return runtime[CORE] as Core;
}

/** Tells `callback/create`, in whichever process, where callbacks are answered. */
export function publishHostUrl(runtime: Runtime, url: string): Promise<void> {
  return coreOf(runtime)
    .transactions()
    .write(({ tx }) => facts.set(tx, 'hostUrl', url));
}

export function runScheduler(runtime: Runtime, options: SchedulerOptions): Promise<void> {
  const core = coreOf(runtime);
  const transactions = core.transactions();
  async function resumeGoalChanges(): Promise<void> {
    const unfinished = await transactions.read(({ tx }) => unfinishedGoal(tx, {}));
    if (unfinished.length > 0 && !core.store.isContinuing) core.finishGoalChanges();
  }
  return runJobs(
    {
      now: core.services.now,
      transactions,
      connect: () => runtime.connect(defaultLimits),
      jobs: (scheduler) => [
        resumeGoalChanges,
        dueSteps(scheduler),
        ...features.flatMap(({ jobs }) => jobs?.(scheduler) ?? []),
      ],
    },
    options,
  );
}
