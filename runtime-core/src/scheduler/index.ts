/** Does what is due while nobody calls. It keeps nothing that a restart could lose. */
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { defaultLimits, HolonError, type StepKind } from '#protocol';
import { facts, nextSchedules, type StepState, unfinishedGoal, type Watch, workflowSteps } from '#store';
import type { Context, Execution } from '../context.ts';
import { tick } from '../domains/trigger.ts';
import { Flow } from '../domains/workflow/flow.ts';
import { finish } from '../domains/workflow/progress.ts';
import { engineOf } from '../engine.ts';
import { DUE_TOPIC } from '../execution/announce.ts';
import type { Runtime } from '../runtime.ts';
import { changesBefore } from '../wait.ts';
import { ClockWatch } from './clock-watch.ts';
import { Executions } from './executions.ts';
import { PlanRuns } from './plan-runs.ts';
import { WorkflowRuns } from './workflow-runs.ts';

/** Leases are not announced, and the clock can step. */
const MAX_SLEEP_MS = 1000;
/** Lets a burst of changes share one look. */
const MIN_SLEEP_MS = 5;
const BATCH = 200;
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
  readonly hasGoalChanges: boolean;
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
  const transactions = engine.transactions();
  const cutOff = new AbortController();
  setMaxListeners(0, cutOff.signal, signal);
  const call = { detach: () => ({ cancelled: cutOff.signal, ending: signal, stopping: signal }) };
  let lookAgain = (): void => {};

  /** A run that has ended, gone or become ineligible since the look is nothing to tell of. */
  function report(error: unknown): void {
    const isExpected =
      error instanceof HolonError &&
      ['not_found', 'invalid_state', 'blocked', 'cancelled'].includes(error.kind);
    if (!isExpected) onError(error);
  }

  /** Each kind of run has places of its own, so that neither can keep the other waiting. */
  function executionsOf(method: string): Executions {
    const session = runtime.connect(defaultLimits);
    return new Executions(
      (id) => session.dispatch(method, { id }, call).catch(report),
      () => lookAgain(),
    );
  }
  const executions = [executionsOf('workflow-run/execute-ready'), executionsOf('run/execute')] as const;
  const workflowRuns = new WorkflowRuns(executions[0], transactions);
  const planRuns = new PlanRuns(executions[1], transactions);
  const clock = new ClockWatch(engine.services.now, transactions);

  async function round(): Promise<void> {
    const asked = new Promise<void>((resolve) => (lookAgain = resolve));
    const agenda = await transactions.read(look);
    const lookedAt = performance.now();
    try {
      if (agenda.hasGoalChanges && !engine.store.isContinuing) engine.finishGoalChanges();
      const outcomes = await Promise.allSettled([
        workflowRuns.start(),
        planRuns.start(),
        clock.check(),
        ...catchUp(agenda, transactions.write),
      ]);
      const failure = outcomes.find((outcome) => outcome.status === 'rejected');
      if (failure) throw failure.reason;
      await changesBefore(Promise.race([agenda.watch.changed, asked]), lookedAt + agenda.nextInMs, [signal]);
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
  await Promise.all(executions.map((each) => each.ended()));
  clearTimeout(grace);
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
  const schedules = await nextSchedules(tx, { limit: BATCH });
  times.push(schedules[0]?.nextRunAt);
  return {
    steps,
    schedules: schedules.filter(({ nextRunAt }) => (nextRunAt as string) <= now).map(({ id }) => id),
    hasGoalChanges: (await unfinishedGoal(tx, {})).length > 0,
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
