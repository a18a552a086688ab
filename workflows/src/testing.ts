/** Workflows in memory, under a clock that a test moves. */
import type { Runtime, RuntimeOptions } from 'holon-runtime/runtime-core';
import { invalidParam } from '#protocol';
import type { Workflow } from './context.ts';
import { type RunHandle, type StartOptions, startWorkflow } from './start.ts';
import type { Stored } from './values.ts';
import { work } from './worker.ts';
import type { AnyWorkflow } from './workflow.ts';

export interface TestOptions extends Pick<RuntimeOptions, 'capabilities' | 'autonomy' | 'policy'> {
  /** Graphs need none: store them through `holon`. */
  readonly workflows?: readonly AnyWorkflow[];
  /** Where the clock starts. Default: the real time. */
  readonly now?: Date;
}

export interface TestRuntime {
  /** For events, gates, approvals and reads. It reads no configuration files. */
  readonly holon: Runtime;
  /** Starts a run, and returns once it has ended or waits. */
  readonly start: <Input, Output>(
    workflow: Workflow<Input, Output>,
    input: NoInfer<Input>,
    options?: StartOptions,
  ) => Promise<RunHandle<Stored<Output>>>;
  /** Moves the clock, stopping at each timer on the way, and returns once every run has ended or waits. */
  readonly advance: (ms?: number) => Promise<void>;
  readonly close: () => Promise<void>;
}

export async function testWorkflows({
  workflows = [],
  now = new Date(),
  ...options
}: TestOptions = {}): Promise<TestRuntime> {
  // Loaded here, so that a worker with a client does not pay for the runtime.
  const [{ Runtime }, { runDue }] = await Promise.all([
    import('holon-runtime/runtime-core'),
    import('#runtime-core'),
  ]);
  let time = now.getTime();
  const holon = await Runtime.open(':memory:', { ...options, config: false, clock: () => new Date(time) });
  await holon.call('runtime/initialize');

  /** Returns when the next timer is due. A new worker replays each function, so code that cannot be replayed shows in the test. */
  async function settle(): Promise<number> {
    await runDue(holon);
    const idle = new AbortController();
    if (workflows.length > 0)
      await work(holon, { workflows, signal: idle.signal }, { onIdle: () => idle.abort() });
    const next = await runDue(holon);
    return next === undefined ? Number.POSITIVE_INFINITY : Date.parse(next);
  }

  async function advance(ms = 0): Promise<void> {
    if (!(Number.isFinite(ms) && ms >= 0))
      throw invalidParam('/ms', 'must be a number of milliseconds, 0 or more');
    const end = time + ms;
    for (let next = await settle(); time < end; next = await settle()) time = Math.min(next, end);
  }

  return {
    holon,
    async start(workflow, input, startOptions) {
      const run = await startWorkflow(holon, workflow, input, startOptions);
      await advance();
      return run;
    },
    advance,
    close: () => holon.close(),
  };
}
