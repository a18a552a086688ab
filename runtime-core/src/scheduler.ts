/** Does what is due while nobody calls. It keeps no state of its own, so a restart loses nothing. */
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { defaultLimits, HolonError, type StepKind } from '#protocol';
import { automaticRuns, facts, nextSchedules, type StepState, type Watch, workflowSteps } from '#store';
import type { Context, Execution } from './context.ts';
import { tick } from './domains/trigger.ts';
import { DUE_TOPIC, Flow } from './domains/workflow/flow.ts';
import { finish } from './domains/workflow/progress.ts';
import { engineOf } from './engine.ts';
import type { Runtime } from './runtime.ts';
import { changesBefore } from './wait.ts';

/** Leases and the runs of plans are not announced, and the clock can step. */
const MAX_SLEEP_MS = 1000;
/** Lets a burst of changes share one look. */
const MIN_SLEEP_MS = 5;
/** For a run that could not go on, such as for want of an approval or a capability. */
const RETRY_MS = 2000;
const MAX_RETRY_MS = 16_000;
const BATCH = 200;
const MAX_EXECUTIONS = 64;
/** At a shutdown, a step gets this long to finish before it is cut off. */
const GRACE_MS = 3000;
const TIMED: readonly StepKind[] = ['wait-timer', 'wait-for-event', 'external', 'capability'];

export interface SchedulerOptions {
  readonly signal: AbortSignal;
  readonly onError: (error: unknown) => void;
}

interface Agenda {
  readonly watch: Watch;
  readonly steps: readonly StepState[];
  readonly schedules: readonly string[];
  readonly workflowRuns: readonly string[];
  readonly runs: readonly string[];
  readonly nextInMs: number;
}

/** Tells `callback/create`, in whichever process, where callbacks are answered. */
export function publishHostUrl(runtime: Runtime, url: string): Promise<void> {
  return engineOf(runtime)
    .transactions()
    .write(({ tx }) => facts.set(tx, 'hostUrl', url));
}

export async function runScheduler(runtime: Runtime, { signal, onError }: SchedulerOptions): Promise<void> {
  const engine = engineOf(runtime);
  const { read, write } = engine.transactions();
  const cutOff = new AbortController();
  setMaxListeners(0, cutOff.signal, signal);
  const session = runtime.connect(defaultLimits);
  const call = { detach: () => ({ cancelled: cutOff.signal, ending: signal, stopping: signal }) };
  const executing = new Map<string, Promise<void>>();
  const resting = new Map<string, { readonly until: number; readonly ms: number }>();
  let oneEnded = (): void => {};

  function execute(method: string, id: string, isStuck: (result: never) => boolean): void {
    const key = `${method} ${id}`;
    if (
      executing.has(key) ||
      (resting.get(key)?.until ?? 0) > performance.now() ||
      executing.size >= MAX_EXECUTIONS
    )
      return;
    const execution = session
      .dispatch(method, { id }, call)
      .then(isStuck as (result: unknown) => boolean, (error: unknown) => (report(error), true))
      .then((stuck) => {
        // A plan's run may be waiting for a person, who should not have to wait for it in turn.
        const ms =
          method === 'run/execute'
            ? RETRY_MS
            : Math.min(MAX_RETRY_MS, 2 * (resting.get(key)?.ms ?? RETRY_MS / 4));
        if (stuck) resting.set(key, { until: performance.now() + ms, ms });
        else resting.delete(key);
        executing.delete(key);
        oneEnded();
      });
    executing.set(key, execution);
  }

  /** A run that has ended, gone or become ineligible since the look is nothing to tell of. */
  function report(error: unknown): void {
    if (
      !(
        error instanceof HolonError &&
        ['not_found', 'invalid_state', 'blocked', 'cancelled'].includes(error.kind)
      )
    )
      onError(error);
  }

  async function round(): Promise<void> {
    const ended = new Promise<void>((resolve) => (oneEnded = resolve));
    const agenda = await read(look);
    const lookedAt = performance.now();
    try {
      for (const [key, { until }] of resting) if (until + MAX_RETRY_MS <= lookedAt) resting.delete(key);
      for (const id of agenda.runs) execute('run/execute', id, () => true);
      for (const id of agenda.workflowRuns) execute('workflow-run/execute-ready', id, hasReadyCapability);
      const failures = (await Promise.allSettled(catchUp(agenda, write))).filter(
        (outcome) => outcome.status === 'rejected',
      );
      if (failures[0]) throw failures[0].reason;
      await changesBefore(Promise.race([agenda.watch.changed, ended]), lookedAt + agenda.nextInMs, [signal]);
    } finally {
      agenda.watch.stop();
    }
  }

  while (!signal.aborted) {
    const pauseMs = await round().then(
      () => MIN_SLEEP_MS,
      (error: unknown) => (report(error), MAX_SLEEP_MS),
    );
    await sleep(pauseMs, undefined, { signal }).catch(() => {});
  }
  const grace = setTimeout(() => cutOff.abort(), GRACE_MS);
  await Promise.all(executing.values());
  clearTimeout(grace);
}

function hasReadyCapability({ steps }: { steps: Pick<StepState, 'kind' | 'status'>[] }): boolean {
  return steps.some(({ kind, status }) => kind === 'capability' && status === 'ready');
}

async function look({ tx, now }: Context): Promise<Agenda> {
  const steps: StepState[] = [];
  const times: (string | null | undefined)[] = [];
  for (const kind of TIMED) {
    const [next] = await workflowSteps.nextDueOfKind(tx, { kind });
    times.push(next?.dueAt);
    if (next && (next.dueAt as string) <= now)
      steps.push(...(await workflowSteps.overdue(tx, { kind, now, limit: BATCH })));
  }
  const schedules = await nextSchedules.rows(tx, { limit: BATCH });
  times.push(schedules[0]?.nextRunAt);
  return {
    steps,
    schedules: schedules.filter(({ nextRunAt }) => (nextRunAt as string) <= now).map(({ id }) => id),
    workflowRuns: await workflowSteps.runsWithWork(tx, now),
    runs: (await automaticRuns.rows(tx, {})).map(({ id }) => id),
    nextInMs: Math.min(
      MAX_SLEEP_MS,
      ...times.map((at) => (at ? Date.parse(at) - Date.parse(now) : Infinity)),
    ),
    watch: tx.watch(DUE_TOPIC),
  };
}

/** Loading a run for a change is all that a lapse, a retry or a time-out needs. An event wait is never finished here. */
function catchUp({ steps, schedules }: Agenda, write: Execution['write']): Promise<void>[] {
  const wake = ({ workflowRunId, position }: StepState, context: Context): Promise<void> =>
    Flow.change(context, workflowRunId, async (flow) => {
      const step = await flow.stepAt(position);
      if (step.kind === 'wait-timer' && step.dueAt !== null && step.dueAt <= context.now)
        await finish(flow, step, null);
    });
  return [
    ...steps.map((step) => write((context) => wake(step, context))),
    ...schedules.map((id) => write((context) => tick(context, id))),
  ];
}
