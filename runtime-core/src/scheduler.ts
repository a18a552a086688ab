import { dueSteps, runJobs, type SchedulerOptions } from '#engine';
import { defaultLimits } from '#protocol';
import { facts, unfinishedGoal } from '#store';
import { engineOf } from './engine.ts';
import { features } from './features.ts';
import type { Runtime } from './runtime.ts';

/** Tells `callback/create`, in whichever process, where callbacks are answered. */
export function publishHostUrl(runtime: Runtime, url: string): Promise<void> {
  return engineOf(runtime)
    .transactions()
    .write(({ tx }) => facts.set(tx, 'hostUrl', url));
}

export function runScheduler(runtime: Runtime, options: SchedulerOptions): Promise<void> {
  const engine = engineOf(runtime);
  const transactions = engine.transactions();
  async function resumeGoalChanges(): Promise<void> {
    const unfinished = await transactions.read(({ tx }) => unfinishedGoal(tx, {}));
    if (unfinished.length > 0 && !engine.store.isContinuing) engine.finishGoalChanges();
  }
  return runJobs(
    {
      now: engine.services.now,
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
