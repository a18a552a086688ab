/**
 * The states of a plan's steps belong to the plan, so all its runs share one engine run. That has each step's
 * attempts, lease and resume decision, and the plan's own steps follow its status.
 */
import { planStatusOf, type Context, type DrivenKind, Flow, wakeRuns } from '#engine';
import { invalidState, type PlanStep, quote } from '#protocol';
import { freshRun, planSteps, workflowRuns } from '#store';

/** No caller's id can have a slash. */
export const flowIdOf = (planId: string): string => `plan/${planId}`;

export const planKind: DrivenKind<Context> = {
  async stepsOf(context, { definitionId: planId }) {
    const steps = await planSteps.pick(context, { planId }, ['key', 'capability']);
    return steps.map(({ key, capability }) => ({
      key,
      kind: 'capability',
      capability: capability ?? undefined,
    }));
  },
  async onStep(context, { definitionId: planId }, state) {
    const step = (await planSteps.find(context, { planId, key: state.key })) as PlanStep;
    if (step.status !== planStatusOf(state)) await setStepStatus(context, step, planStatusOf(state));
  },
};

export async function hasEngineRun(context: Context, planId: string): Promise<boolean> {
  return (await workflowRuns.identity(context, flowIdOf(planId))) !== undefined;
}

export async function createEngineRun(context: Context, planId: string, goalId: string): Promise<void> {
  const unused = { status: 'waiting', name: '', trust: 'trusted-operator', root: '' } as const;
  const counts = { ...freshRun, unfinished: 0, active: 0 };
  await workflowRuns.create(context, {
    id: flowIdOf(planId),
    kind: 'plan',
    definitionId: planId,
    goalId,
    ...unused,
    ...counts,
  });
}

export async function setStepStatus(
  context: Context,
  step: PlanStep,
  status: PlanStep['status'],
): Promise<PlanStep> {
  await wakeRuns(context, step.goalId, 'planId', step.planId);
  return planSteps.update(context, step, { status, updatedAt: context.now });
}

/** Whether an attempt of a running step has not reported back. Otherwise a person has marked it as running. */
export async function isClaimed(context: Context, { planId, key, status }: PlanStep): Promise<boolean> {
  if (status !== 'running' || !(await hasEngineRun(context, planId))) return false;
  return (await (await Flow.load(context, flowIdOf(planId))).step(key)).claimToken !== null;
}

/** A person says how a step stands. An attempt that was cut off can no longer report. */
export async function reportStep(
  context: Context,
  { id, planId, key }: PlanStep,
  status: PlanStep['status'],
): Promise<PlanStep> {
  if (await hasEngineRun(context, planId))
    await Flow.change(context, flowIdOf(planId), async (flow) => {
      const step = await flow.step(key);
      if (step.status === 'running')
        throw invalidState(
          `The step ${quote(key)} is being executed.`,
          `Cancel its run. If its process has died, decide after ${step.dueAt}.`,
          { state: 'running', allowed: [] },
        );
      const isOpen = status === 'pending' || status === 'running';
      if (step.attempts > 0)
        await flow.signal(step, { cause: 'reported', status: isOpen ? 'ready' : status });
    });
  return setStepStatus(context, await planSteps.read(context, id), status);
}
