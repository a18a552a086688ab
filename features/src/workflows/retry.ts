/** A new run that begins where an ended one went wrong. */
import {
  type CarryOver,
  type Flow,
  isDone,
  isFinal,
  lowestTrust,
  mayHaveTakenEffect,
  policyToKeep,
  requireState,
  succeed,
} from '#engine';
import { invalidState, type ParamsOf, type Trust, type WorkflowRunMethods } from '#protocol';
import {
  descendants,
  endedRuns,
  keptEvents,
  type RunState,
  type StepState,
  workflowRuns,
  workflowValues,
} from '#store';
import { carryFunction } from './carry-function.ts';
import { beginRun, insertRun } from './create-run.ts';

type Wanted = Omit<ParamsOf<WorkflowRunMethods['workflow-run/retry']>, 'id'> & { trust?: Trust };

export async function requireRetriable({ run, context }: Flow, fromStep: string | undefined): Promise<void> {
  const allowed =
    fromStep === undefined
      ? (['failed', 'cancelled'] as const)
      : (['failed', 'cancelled', 'succeeded'] as const);
  requireState(
    workflowRuns.noun,
    run,
    allowed,
    isFinal(run) ? 'Name the step to run again from, as fromStep.' : 'Wait for its end, or cancel it.',
  );
  const [undoing] =
    run.undo === 'pending' ? [run] : await descendants.undoing(context.tx, { id: run.familyId ?? run.id });
  if (
    undoing ||
    (run.kind === 'function' && run.unfinished > 0 && (await endedRuns.any(context.tx, {})).length > 0)
  )
    throw invalidState(
      `The run ${(undoing ?? run).id} is still being undone.`,
      'Let a worker with its function finish the undo, and then retry.',
      { state: 'undo-pending', allowed },
    );
}

export async function retryRun(
  earlier: Flow,
  { fromStep, newId, trust }: Wanted,
  inherited?: Partial<RunState>,
): Promise<Flow> {
  const { run, context } = earlier;
  const named = fromStep === undefined ? undefined : await earlier.step(fromStep);
  const { version, queue, priority, concurrencyKey, goalId, metadata } = run;
  const params = {
    ...(earlier.isFunction
      ? { function: run.name, version: version ?? undefined, queue: queue ?? undefined }
      : { definitionId: run.definitionId }),
    id: newId,
    input: await workflowValues.get(context.tx, run.id, ''),
    trust: lowestTrust([run.trust, trust]),
    priority,
    concurrencyKey: concurrencyKey ?? undefined,
    goalId: goalId ?? undefined,
    metadata: metadata ?? undefined,
  };
  const policy = policyToKeep(context.services.configuration.policy) ?? run.policy;
  const flow = await insertRun(params, context, {
    retryOf: run.id,
    root: run.root,
    machine: run.machine,
    policy,
    revision: run.revision,
    ...inherited,
  });
  for (const { type, stepKey, trust, envelope } of await keptEvents.all(context, { workflowRunId: run.id }))
    await keptEvents.create(context, { workflowRunId: flow.run.id, type, stepKey, trust, envelope });
  if (!earlier.isFunction) return beginRun(flow, await carryGraph(earlier, flow, named));
  await carryFunction(earlier, flow, named);
  return beginRun(flow);
}

async function carryGraph(earlier: Flow, flow: Flow, named: StepState | undefined): Promise<CarryOver> {
  const before = await earlier.allSteps();
  // The named step is not done in the new run, so nothing that depends on it is asked for here.
  return async (step) => {
    const was = before[step.position] as StepState;
    if (mayHaveTakenEffect(was)) return flow.signal(step, { cause: 'cut-off-earlier' });
    if (was.position === named?.position || !isDone(was)) return undefined;
    if (was.status === 'skipped') return flow.signal(step, { cause: 'skip' });
    return succeed(flow, step, await workflowValues.get(flow.context.tx, earlier.run.id, was.key));
  };
}
