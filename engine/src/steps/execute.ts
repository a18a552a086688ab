/** The loop behind every `execute` of a run: start what may start, record what ends, and wait for a change. */
import { type Awaitable, cancelled, DEFAULT_LEASE_MS } from '#protocol';
import type { StepState, Watch } from '#store';
import { changesBefore } from '../handlers/changes-before.ts';
import type { Context, Execution } from '../handlers/context.ts';
import { conclude, type Lease, type Outcome, perform, type Task } from './attempt.ts';
import { Flow } from './flow.ts';
import { isFinal } from './machine.ts';

export interface Round {
  readonly isFirst: boolean;
  /** How many steps may start. 0 means that the execution is stopping. */
  readonly freeSlots: number;
  /** The keys of the steps that this call has dry-run. */
  readonly dryRunKeys: ReadonlySet<string>;
}

export interface Started {
  readonly flow: Flow;
  readonly tasks: readonly Task[];
  readonly hasEnded: boolean;
  /** Announced when the run may be able to go on, or has been cancelled. */
  readonly topic: string;
}

/** What differs between the kinds of run. */
export interface Executable<Run> extends Omit<Lease, 'topic'> {
  readonly maxParallel: number;
  /** How long to wait for each further step. */
  readonly waitMs: number;
  /** Claims the steps that may start now. It may be run twice. */
  start(context: Context, round: Round): Promise<Started>;
  /** In the transaction that has stored the outcome. `step` is unset if that did not move it. */
  afterAttempt(flow: Flow, task: Task, outcome: Outcome, step: StepState | undefined): Awaitable<void>;
  read(context: Context): Promise<Run>;
}

interface Waiting extends Pick<Started, 'tasks' | 'topic'> {
  readonly changesInMs: number | undefined;
  readonly watch: Watch;
}

export async function executeRun<Run extends { status: string }>(
  run: Executable<Run>,
  execution: Execution,
): Promise<Run> {
  const { signal, ending, stopping } = execution;
  const isStopping = (): boolean => signal.aborted || stopping.aborted;
  if (signal.aborted) throw cancelled();
  const inFlight = new Set<Promise<void>>();
  const dryRunKeys = new Set<string>();
  const faults: unknown[] = [];
  let idleUntil = performance.now() + run.waitMs;
  let oneEnded = (): void => {};

  async function attempt(task: Task, topic: string): Promise<void> {
    if (task.claimToken === null) dryRunKeys.add(task.key);
    const outcome = await perform(task, execution, { ...run, topic });
    await execution.write(
      (context) =>
        Flow.change(context, task.flowId, async (flow) =>
          run.afterAttempt(flow, task, outcome, await conclude(flow, task, outcome)),
        ),
      run.footprint,
    );
    idleUntil = performance.now() + run.waitMs;
  }

  /** The answer comes from the last round's own transaction, so that it is not another execution's. */
  async function nextRound(
    context: Context,
    isFirst: boolean,
    busy: number,
  ): Promise<{ answer: Run } | Waiting> {
    const freeSlots = isStopping() || faults.length > 0 ? 0 : run.maxParallel - busy;
    const { flow, tasks, hasEnded, topic } = await run.start(context, { isFirst, freeSlots, dryRunKeys });
    await flow.save();
    if (busy + tasks.length === 0 && (hasEnded || ending.aborted || performance.now() >= idleUntil))
      return { answer: await run.read(context) };
    return { tasks, topic, changesInMs: await flow.nextChangeInMs(), watch: context.tx.watch(topic) };
  }

  let answer: Run | undefined;
  try {
    for (let isFirst = true; faults.length === 0; isFirst = false) {
      const stepEnded = new Promise<void>((resolve) => (oneEnded = resolve));
      const busy = inFlight.size;
      if (busy === run.maxParallel) {
        await stepEnded;
        continue;
      }
      const round = await execution.writeIfNeeded(
        (context) => nextRound(context, isFirst, busy),
        run.footprint,
      );
      if ('answer' in round) {
        answer = round.answer;
        break;
      }
      const { tasks, topic, changesInMs, watch } = round;
      for (const task of tasks) {
        const flight: Promise<void> = attempt(task, topic)
          .catch((error: unknown) => void faults.push(error))
          .finally(() => (inFlight.delete(flight), oneEnded()));
        inFlight.add(flight);
      }

      const idle = busy + tasks.length === 0;
      const dueAt = performance.now() + Math.min(changesInMs ?? Infinity, DEFAULT_LEASE_MS);
      const changed = Promise.race([watch.changed, stepEnded]);
      // Steps that have started are seen to their end, so only an idle execution stops waiting early.
      if (idle) await changesBefore(changed, Math.min(dueAt, idleUntil), [signal, ending, stopping]);
      else await changesBefore(changed, dueAt, []);
      watch.stop();
      if (idle && isStopping()) break;
    }
  } finally {
    // Whatever went wrong, a step that has started has to be recorded before the call ends.
    await Promise.all(inFlight);
  }
  if (faults.length > 0) throw faults[0];
  answer ??= await execution.read((context) => run.read(context));
  if (signal.aborted && !isFinal(answer)) throw cancelled();
  return answer;
}
