/** What follows from a step being done: its dependents open, and some of those finish at once. */
import {
  keptEvents,
  oldestKeptEvent,
  outputKey,
  runLock,
  type StepState,
  workflowSteps,
  workflowValues,
} from '#store';
import type { Flow } from './flow.ts';
import { inputOf } from './input.ts';
import { isDone, isDriven, isFinal } from './machine.ts';
import { filledSpec, isWanted } from './references.ts';
import { askApproval } from './step-approval.ts';

/** For a retry: does with a step what became of it in the earlier run. Nothing, for one that is to be run again. */
export type CarryOver = (step: StepState) => Promise<StepState | undefined>;

export async function startRun(flow: Flow, carryOver?: CarryOver): Promise<void> {
  const done: StepState[] = [];
  for (const step of await flow.allSteps())
    if (step.unmet === 0 && !isFinal(flow.run)) done.push(await open(flow, step, 'start', carryOver));
  await release(flow, done.filter(isDone), carryOver);
}

export async function finishStep(flow: Flow, step: StepState, output: unknown): Promise<StepState> {
  const finished = await succeed(flow, step, output);
  await release(flow, [finished]);
  return finished;
}

export async function skipStep(flow: Flow, step: StepState): Promise<void> {
  await release(flow, [await flow.signal(step, { cause: 'skip' })]);
}

export async function succeed(flow: Flow, step: StepState, output: unknown): Promise<StepState> {
  // A plan's steps take no outputs of others.
  if (!isDriven(flow.run)) workflowValues.put(flow.context.tx, flow.run.id, outputKey(step), output);
  return flow.signal(step, { cause: 'finished' });
}

async function release(flow: Flow, done: StepState[], carryOver?: CarryOver): Promise<void> {
  for (const { position } of done) {
    for (const dependent of flow.graph.dependents[position] ?? []) {
      if (isFinal(flow.run)) return;
      // Nothing can have happened yet to a step whose only dependency this is.
      const stored = flow.graph.steps[dependent]?.dependsOn?.length === 1 ? [] : undefined;
      let step = await flow.stepAt(dependent, stored);
      if (step.unmet > 1) await flow.signal(step, { cause: 'dependency-done' });
      else if (isDone((step = await open(flow, { ...step, unmet: 0 }, 'dependency-done', carryOver))))
        done.push(step);
    }
  }
}

async function open(
  flow: Flow,
  step: StepState,
  cause: 'start' | 'dependency-done',
  carryOver?: CarryOver,
): Promise<StepState> {
  const carried = await carryOver?.(step);
  if (carried) return carried;
  const spec = flow.spec(step);
  if (spec.when && !(await isWanted(flow, spec))) return flow.signal(step, { cause: 'skip' });
  const filled = spec.from && (await filledSpec(flow, spec));
  if (filled && 'error' in filled) return flow.signal(step, { cause: 'given-up', ...filled });
  return onOpened(flow, await flow.signal(filled ? { ...step, ...filled } : step, { cause }));
}

export async function onOpened(flow: Flow, step: StepState): Promise<StepState> {
  const { context } = flow;
  if (step.kind === 'wait-for-event') {
    const wanted = { stepKey: step.key, type: step.channel ?? '', anyType: Number(step.channel === null) };
    const [oldest] = await oldestKeptEvent(context.tx, { workflowRunId: flow.run.id, ...wanted });
    if (oldest === undefined) return step;
    const { trust, envelope } = await keptEvents.read(context, oldest.id);
    await keptEvents.delete(context, oldest.id, runLock(flow.run.id));
    flow.consume(trust);
    return succeed(flow, step, envelope);
  }
  if (flow.isFunction && step.status !== 'needs-approval') return step;
  const input = await inputOf(flow, step);
  if (input.error) return flow.signal(step, { cause: 'given-up', error: input.error });
  return step.status === 'needs-approval' ? askApproval(flow, step, input) : step;
}

/** A run's open steps of one status and kind, in the order of the definition, read as far as they are wanted. */
export async function* openSteps(
  flow: Flow,
  status: StepState['status'],
  kind: StepState['kind'],
): AsyncGenerator<StepState, void> {
  for (let after = -1, limit = 1; ; limit *= 4) {
    const steps = await workflowSteps.openInRun(flow.context.tx, {
      runId: flow.run.id,
      status,
      kind,
      after,
      limit,
    });
    yield* steps;
    if (steps.length < limit) return;
    after = (steps.at(-1) as StepState).position;
  }
}
