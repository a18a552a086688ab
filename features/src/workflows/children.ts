/** The runs that a function starts as its steps. */
import { canonicalJson, type Context, Flow, isFinal, succeed } from '#engine';
import type { StepReport } from '#protocol';
import {
  cachedRuns,
  FUNCTION_OUTPUT,
  type RunState,
  workflowRuns,
  workflowSteps,
  workflowValues,
} from '#store';
import { createRun, definitionIdOf } from './create-run.ts';
import { retryRun } from './retry.ts';

/** Returns the child's id. */
export async function startChild({ run, context }: Flow, report: StepReport): Promise<string> {
  const { key: parentKey, version, input, queue, priority = run.priority, startAt } = report;
  const { id: parentId, root, machine, policy, trust } = run;
  const inherited = { parentId, parentKey, familyId: run.familyId ?? parentId, root, machine, policy };
  const earlier = await earlierChild(context, run, report);
  if (earlier) return (await retryRun(earlier, { trust }, inherited)).run.id;
  const concurrencyKey = (await isKeyOfAncestor(context, run, report.concurrencyKey))
    ? undefined
    : report.concurrencyKey;
  const params = {
    function: report.function,
    version,
    input,
    queue,
    priority,
    startAt,
    concurrencyKey,
    trust,
    goalId: run.goalId ?? undefined,
  };
  return (await createRun(params, context, inherited)).run.id;
}

async function isKeyOfAncestor(
  context: Context,
  parent: RunState,
  key: string | undefined,
): Promise<boolean> {
  if (key === undefined) return false;
  let run = parent;
  while (run.concurrencyKey !== key && run.parentId !== null)
    run = await cachedRuns.read(context, run.parentId);
  return run.concurrencyKey === key;
}

/** In a retry, a child that had not succeeded is retried too, or a new one would repeat the steps that it had finished. */
async function earlierChild(
  context: Context,
  parent: RunState,
  report: StepReport,
): Promise<Flow | undefined> {
  for (
    let runId = parent.retryOf;
    runId !== null;
    runId = await workflowRuns.readField(context, runId, 'retryOf')
  ) {
    const [step] = await workflowSteps.named(context.tx, { runId, key: report.key });
    if (step === undefined) continue;
    if (step.status === 'succeeded' || !step.spec?.childId) return undefined;
    const child = await Flow.load(context, step.spec.childId);
    const input = await workflowValues.get(context.tx, child.run.id, '');
    const isSame =
      child.run.definitionId === definitionIdOf(report.function as string, report.version) &&
      canonicalJson(input) === canonicalJson(report.input ?? null);
    return isSame ? child : undefined;
  }
  return undefined;
}

export async function tellParent(context: Context, child: RunState): Promise<void> {
  if (child.parentId === null || isFinal(await cachedRuns.read(context, child.parentId))) return;
  await Flow.change(context, child.parentId, async (flow) => {
    const step = await flow.step(child.parentKey as string);
    if (isFinal(step) || isFinal(flow.run)) return;
    flow.consume(child.trust);
    if (child.status === 'succeeded') {
      await succeed(flow, step, await workflowValues.get(context.tx, child.id, FUNCTION_OUTPUT));
      return;
    }
    const { stepKey: _stepKey, ...error } = child.error ?? {
      kind: 'cancelled',
      message: 'Its run was cancelled.',
    };
    await flow.signal(step, { cause: 'given-up', error });
  });
}
