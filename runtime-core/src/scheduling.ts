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
  const inOrder = core.transactions();
  // Work on one run has a queue of its own, so that a run which is locked holds up no other.
  const write: typeof inOrder.write = (work, footprint) =>
    (footprint ? core.transactions() : inOrder).write(work, footprint);
  return { now: core.services.now, transactions: { ...inOrder, write }, connect, makers };
}
