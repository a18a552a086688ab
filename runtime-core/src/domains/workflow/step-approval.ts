/** A workflow step's approval covers all its attempts: they share one input, and the retries are declared. */
import { clip, type ExecutionApproval, type Reason } from '#protocol';
import type { StepState } from '#store';
import type { Listed } from '../../capabilities/capability.ts';
import { findCapability } from '../../capabilities/catalog.ts';
import type { Context } from '../../context.ts';
import { approvalFor, type Step } from '../../execution/step-executor.ts';
import { targetReasons } from '../bridge.ts';
import { Flow } from './flow.ts';

/** A workflow step in the terms of the step executor. */
export function asExecuted<Capability extends Step['capability']>(
  flow: Flow,
  step: StepState,
  capability: Capability,
  input: unknown,
): Step & { capability: Capability } {
  const { id, goalId, root, trust, policy } = flow.run;
  return {
    id: `${id}/${step.key}`,
    key: step.key,
    capability,
    input,
    spelled: flow.graph.spec(step).input,
    setting: { goalId, root, trust },
    owner: { runId: null, workflowRunId: id, trust, policy },
  };
}

export async function capabilityOf(flow: Flow, step: StepState): Promise<Listed | undefined> {
  const { capability } = flow.graph.spec(step);
  return capability === undefined ? undefined : findCapability(flow.context, capability);
}

export async function targetHolds({ context, graph, run }: Flow, step: StepState): Promise<Reason[]> {
  const { target } = graph.spec(step);
  return target ? targetReasons(context, target, run.goalId) : [];
}

export async function askApproval(flow: Flow, step: StepState, input: unknown): Promise<StepState> {
  // Holon cannot know what a worker will do, nor a capability that only another process has.
  const key = flow.graph.spec(step).capability ?? `${clip(flow.run.name)}/${step.key}`;
  const capability = (await capabilityOf(flow, step)) ?? ({ key, effect: 'irreversible' } as const);
  const approval = await approvalFor(flow.context, asExecuted(flow, step, capability, input), 0, true);
  return flow.signal(step, { cause: 'asked', approvalId: (approval as ExecutionApproval).id });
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
