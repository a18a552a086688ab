/** What the host and the CLI use of a runtime, beyond its public face. */
import { dueSteps, runJobs, type SchedulerOptions } from '#engine';
import { defaultLimits } from '#protocol';
import { facts, unfinishedGoal } from '#store';
import type { Core } from './core.ts';
import { features } from './features.ts';
import { CORE, type Runtime } from './runtime.ts';

export function coreOf(runtime: Pick<Runtime, typeof CORE>): Core {
  return runtime[CORE] as Core;
}

/** Tells `callback/create`, in whichever process, where callbacks are answered. */
export async function publishHostUrl(runtime: Runtime, url: string): Promise<void> {
  const { write } = coreOf(runtime).transactions();
  await write(({ tx }) => facts.set(tx, { name: 'hostUrl', value: url }));
}

export function runScheduler(runtime: Runtime, options: SchedulerOptions): Promise<void> {
  const core = coreOf(runtime);
  const transactions = core.transactions();
  async function resumeGoalChanges(): Promise<void> {
    const unfinished = await transactions.read(({ tx }) => unfinishedGoal(tx, {}));
    if (unfinished.length > 0 && !core.store.isContinuing) core.finishGoalChanges();
  }
  const runtimeParts = {
    now: core.services.now,
    transactions,
    connect: () => runtime.connect(defaultLimits),
  };
  const makers = [() => resumeGoalChanges, dueSteps, ...features.flatMap(({ jobs = [] }) => jobs)];
  return runJobs(runtimeParts, makers, options);
}
