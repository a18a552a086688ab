/** What follows from a step being done: its dependents open, and some of those finish at once. */
import { clip, defaultLimits, invalidParam, quote, type Reason, wireBytes } from '#protocol';
import { keptEvents, oldestKeptEvent, type StepState, workflowSteps, workflowValues } from '#store';
import type { Flow } from './flow.ts';
import { isDone, isFinal } from './machine.ts';
import { askApproval } from './step-approval.ts';
import { fill, type Source, sourceOf, valueAt } from './template.ts';

/** Leaves room for the other fields of a claim, an approval or an evidence record. */
const MAX_VALUE_BYTES = defaultLimits.maxRecordBytes - 8192;

export function checkValue(value: unknown, path: string): void {
  if (value === undefined || wireBytes(value) <= MAX_VALUE_BYTES) return;
  throw invalidParam(
    path,
    `is larger than ${MAX_VALUE_BYTES} bytes`,
    'Keep large content in a file or an artifact, and pass its name.',
  );
}

export async function start(flow: Flow): Promise<void> {
  const done: StepState[] = [];
  for (const step of await flow.allSteps()) {
    if (step.unmet === 0 && !isFinal(flow.run))
      done.push(await onOpened(flow, await flow.signal(step, { cause: 'start' })));
  }
  await release(flow, done.filter(isDone));
}

export async function finish(flow: Flow, step: StepState, output: unknown): Promise<StepState> {
  const finished = await succeed(flow, step, output);
  await release(flow, [finished]);
  return finished;
}

export async function skip(flow: Flow, step: StepState): Promise<void> {
  await release(flow, [await flow.signal(step, { cause: 'skip' })]);
}

async function succeed(flow: Flow, step: StepState, output: unknown): Promise<StepState> {
  workflowValues.put(flow.context.tx, flow.run.id, step.key, output);
  return flow.signal(step, { cause: 'finished' });
}

async function release(flow: Flow, done: StepState[]): Promise<void> {
  for (const { position } of done) {
    for (const dependent of flow.graph.dependents[position] ?? []) {
      if (isFinal(flow.run)) return;
      // Nothing can have happened yet to a step whose only dependency this is.
      const stored = flow.graph.steps[dependent]?.dependsOn?.length === 1 ? [] : undefined;
      const step = await flow.signal(await flow.stepAt(dependent, stored), { cause: 'dependency-done' });
      if (step.unmet === 0 && isDone(await onOpened(flow, step))) done.push(step);
    }
  }
}

async function onOpened(flow: Flow, step: StepState): Promise<StepState> {
  const { context } = flow;
  if (step.kind === 'wait-for-event') {
    const wanted = { stepKey: step.key, type: step.channel ?? '', anyType: Number(step.channel === null) };
    const [oldest] = await oldestKeptEvent.rows(context.tx, { workflowRunId: flow.run.id, ...wanted });
    if (oldest === undefined) return step;
    const { trust, envelope } = await keptEvents.read(context, oldest.id);
    await keptEvents.delete(context, oldest.id);
    flow.consume(trust);
    return succeed(flow, step, envelope);
  }
  const { input, error } = await inputOf(flow, step);
  if (error) return flow.signal(step, { cause: 'given-up', error });
  return step.status === 'needs-approval' ? askApproval(flow, step, input) : step;
}

/** The same whenever it is asked, because a run's input and its steps' outputs never change. */
export async function inputOf(flow: Flow, step: StepState): Promise<{ input: unknown; error?: Reason }> {
  const { input: template = null } = flow.graph.spec(step);
  if (template === null) return { input: null };
  const uses = new Map<string, number>();
  fill(template, ({ $from }) => uses.set($from as string, (uses.get($from as string) ?? 0) + 1));

  const roots = new Map<string, unknown>();
  const found = new Map<unknown, unknown>();
  let bytes = uses.size > 0 ? wireBytes(template) : 0;
  for (const [pointer, count] of uses) {
    const { stepKey, path } = sourceOf(pointer) as Source;
    if (!roots.has(stepKey)) {
      const skipped = stepKey !== '' && (await flow.step(stepKey)).status === 'skipped';
      roots.set(
        stepKey,
        skipped ? undefined : await workflowValues.get(flow.context.tx, flow.run.id, stepKey),
      );
    }
    const value = valueAt(roots.get(stepKey), path);
    if (value === undefined) return refused('input-missing', `There is nothing at ${quote(pointer)}.`);
    if ((bytes += count * wireBytes(value)) > MAX_VALUE_BYTES)
      return refused(
        'input-too-large',
        `With ${clip(pointer)}, its input is larger than ${MAX_VALUE_BYTES} bytes.`,
      );
    found.set(pointer, value);
  }
  return { input: fill(template, ({ $from }) => found.get($from)) };
}

function refused(kind: string, message: string): { input: null; error: Reason } {
  return { input: null, error: { kind, message } };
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
