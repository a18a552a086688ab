/** A workflow step's approval covers all its attempts: they share one input, and the retries are declared. */
import { clip, type ExecutionApproval } from '#protocol';
import { approvals, type StepState, type StoredApproval } from '#store';
import { approvalFor, type Described, type Step } from '../approvals/admission.ts';
import { findCapability } from '../capabilities/catalog.ts';
import type { Context, RegisteredCapability } from '../handlers/context.ts';
import { Flow } from './flow.ts';
import { type Input, inputOf } from './input.ts';

/** An approval stores an input that has more than this filled in as its template. */
const MAX_STORED_BYTES = 4096;
/** Filling such an input in parses the values that it comes from, so part of their size counts towards a page. */
const SOURCE_SHARE = 1 / 4;

/** A workflow step as the policy and an approval see it. */
export async function asExecuted<Capability extends Described>(
  flow: Flow,
  step: StepState,
  capability: Capability,
  { value: input, filledBytes, sourceBytes }: Input,
): Promise<Step<Capability>> {
  // An approval that an earlier release stored whole has to go on counting.
  const asTemplate =
    filledBytes > MAX_STORED_BYTES &&
    (step.approvalId === null || (await approvals.read(flow.context, step.approvalId)).inputBytes !== null);
  const { id, goalId, root, trust, policy } = flow.run;
  return {
    id: `${id}/${step.key}`,
    key: step.key,
    capability,
    input,
    inputTemplate: flow.spec(step).input,
    inputBytes: asTemplate ? Math.max(filledBytes, Math.ceil(sourceBytes * SOURCE_SHARE)) : undefined,
    scope: { goalId, root, trust },
    owner: { runId: null, workflowRunId: id, trust, policy },
  };
}

export async function capabilityOf(flow: Flow, step: StepState): Promise<RegisteredCapability | undefined> {
  const { capability } = flow.spec(step);
  return capability === undefined ? undefined : findCapability(flow.context, capability);
}

/** The approval that covers this input, which is asked for if there is none. */
export async function approvalOfStep(flow: Flow, step: StepState, input: Input): Promise<StoredApproval> {
  // Holon cannot know what a worker will do, nor a capability that only another process has.
  const key = flow.spec(step).capability ?? `${clip(flow.run.name)}/${clip(step.key)}`;
  const capability = (await capabilityOf(flow, step)) ?? ({ key, effect: 'irreversible' } as const);
  return (await approvalFor(
    flow.context,
    await asExecuted(flow, step, capability, input),
    0,
    true,
  )) as StoredApproval;
}

export async function askApproval(flow: Flow, step: StepState, input: Input): Promise<StepState> {
  return flow.signal(step, { cause: 'asked', approvalId: (await approvalOfStep(flow, step, input)).id });
}

/** An approval as callers see it: always with the whole input that it covers. */
export async function presentApproval(
  context: Context,
  { inputBytes, ...approval }: StoredApproval,
): Promise<ExecutionApproval> {
  if (inputBytes === null) return approval;
  const flow = await Flow.asStored(context, approval.workflowRunId as string);
  return { ...approval, input: (await inputOf(flow, await flow.step(approval.stepKey as string))).copy() };
}

/** Moves the step that waits for this approval, in the transaction that decides it. */
export function applyApproval(
  context: Context,
  { id, status, workflowRunId, stepKey }: ExecutionApproval,
): Promise<void> {
  return Flow.change(context, workflowRunId as string, async (flow) => {
    const step = await flow.step(stepKey as string);
    if (step.status !== 'needs-approval' || step.approvalId !== id) return;
    const error = { kind: 'approval-rejected', message: 'It was not approved.' };
    await flow.signal(step, status === 'approved' ? { cause: 'approved' } : { cause: 'given-up', error });
  });
}
