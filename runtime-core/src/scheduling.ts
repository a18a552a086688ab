/** The scheduler, with the jobs of the engine and of every feature. */
import { dueSteps, type Job, type RuntimeParts, type Scheduler } from '#engine';
import type { Session } from '#protocol';
import { type Core, hasLeftovers } from './core.ts';
import { features } from './features.ts';

export function schedulingOf(core: Core, connect: () => Session): RuntimeParts {
  const resumeLeftovers =
    ({ read }: Scheduler): Job =>
    async () => {
      if ((await read(({ tx }) => hasLeftovers(tx))) && !core.store.isContinuing) core.finishLeftovers();
    };
  const makers = [resumeLeftovers, dueSteps, ...features.flatMap(({ jobs = [] }) => jobs)];
  return { now: core.services.now, transactions: core.transactions(), connect, makers };
}
