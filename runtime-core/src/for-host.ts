/** What the host and the CLI use of a runtime, beyond its public face. */
import { runDueJobs, runJobs, type RuntimeParts, type SchedulerOptions } from '#engine';
import { defaultLimits } from '#protocol';
import { facts } from '#store';
import type { Core } from './core.ts';
import { CORE, type Runtime } from './runtime.ts';
import { schedulingOf } from './scheduling.ts';

export function coreOf(runtime: Pick<Runtime, typeof CORE>): Core {
  return runtime[CORE] as Core;
}

/** Tells `callback/create`, in whichever process, where callbacks are answered. */
export async function publishHostUrl(runtime: Runtime, url: string): Promise<void> {
  const { write } = coreOf(runtime).transactions();
  await write(({ tx }) => facts.set(tx, { name: 'hostUrl', value: url }));
}

function partsOf(runtime: Runtime): RuntimeParts {
  return schedulingOf(coreOf(runtime), () => runtime.connect(defaultLimits));
}

export function runScheduler(runtime: Runtime, options: SchedulerOptions): Promise<void> {
  return runJobs(partsOf(runtime), options);
}

/** For a clock that stands still: does all that is due, and returns the time at which more is. */
export function runDue(runtime: Runtime): Promise<string | undefined> {
  return runDueJobs(partsOf(runtime));
}
