/** A new run that begins where an ended one went wrong. */
import {
  type CarryOver,
  CUT_OFF,
  type Flow,
  isDone,
  isFinal,
  lowestTrust,
  newStep,
  policyToKeep,
  requireState,
  succeed,
} from '#engine';
import { invalidState, type ParamsOf, type Trust, UNDO_SUFFIX, type WorkflowRunMethods } from '#protocol';
import {
  descendants,
  endedRuns,
  functionHistory,
  inputKey,
  type RunState,
  type StepState,
  workflowRuns,
  workflowSteps,
  workflowValues,
} from '#store';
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
    policy,
    revision: run.revision,
    ...inherited,
  });
  if (!earlier.isFunction) return beginRun(flow, await carryGraph(earlier, flow, named));
  await carryFunction(earlier, flow, named ?? (await failedStepOf(earlier)));
  return beginRun(flow);
}

function mayHaveTakenEffect({ error, repeatable }: StepState): boolean {
  return error?.kind === 'aborted' || (error?.kind === CUT_OFF.kind && !repeatable);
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

/** If the function threw an error of its own, its last step is taken to be the cause if that had failed. */
async function failedStepOf(earlier: Flow): Promise<StepState | undefined> {
  const { id, status, error } = earlier.run;
  if (status !== 'failed') return undefined;
  const blamed = error?.stepKey === undefined ? undefined : await earlier.findStep(error.stepKey);
  const step = blamed ?? (await workflowSteps.lastEnded(earlier.context.tx, { runId: id }))[0];
  return step?.status === 'failed' ? step : undefined;
}

async function carryFunction(earlier: Flow, flow: Flow, from: StepState | undefined): Promise<void> {
  const { tx } = flow.context;
  const [before, { id }] = [earlier.run, flow.run];
  const end = before.revision + 1;
  const stepCount = await functionHistory.copy(tx, {
    from: before.id,
    to: id,
    position: from?.position ?? end,
    revision: from?.revision ?? end,
  });
  const [had, kept] = [await functionHistory.effects(tx, before.id), await functionHistory.effects(tx, id)];
  // An effect that is meant to happen again must not be taken for a repeat of the first.
  const replay =
    before.replay &&
    (kept.succeeded < had.succeeded ? { ...before.replay, keyPrefix: `${id}/` } : before.replay);
  await flow.become({ ...flow.run, stepCount, hasUndo: kept.undoable > 0, replay });

  for (const cutOff of (await functionHistory.cutOff(tx, before.id)).filter(mayHaveTakenEffect)) {
    const was = cutOff.key.endsWith(UNDO_SUFFIX)
      ? await earlier.step(cutOff.key.slice(0, -UNDO_SUFFIX.length))
      : cutOff;
    if (was.kind === 'child' || (await flow.findStep(was.key))) continue;
    const step = {
      ...newStep(id, flow.run.revision + 1, { key: was.key, kind: was.kind }),
      spec: was.spec,
      revision: 0,
    };
    workflowValues.put(tx, id, inputKey(step), await workflowValues.get(tx, before.id, inputKey(was)));
    await flow.signal(flow.add(step), { cause: 'cut-off-earlier' });
  }
}
