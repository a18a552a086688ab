/** Steps that were cut off and may have taken effect, whether of a workflow or of a plan's run. */
import { type Context, decisionIdOf, type FeatureHandlers, Flow, pageByKey, skipStep } from '#engine';
import { HolonError, quote, type ResumeDecision, type ResumeDecisionMethods } from '#protocol';
import {
  type Attempt,
  attempts,
  Deadline,
  type Filter,
  findWaiting,
  goals,
  planSteps,
  type StepState,
  type Waiting,
  workflowRuns,
} from '#store';
import { setStepStatus } from '../plans/index.ts';

type Decision = 'rerun' | 'skip' | 'abort';

export const resumeDecisionHandlers: FeatureHandlers<ResumeDecisionMethods> = {
  async 'resume-decision/list'({ workflowRunId, goalId, ...paging }, context) {
    await workflowRuns.mustExist(context, workflowRunId);
    await goals.mustExist(context, goalId);
    const kind = 'resume-decision';
    return pageByKey<Waiting, ResumeDecision>(
      {
        name: 'decisions',
        keyOf: ({ createdAt, id }) => `${createdAt} ${id}`,
        entries(key, order, limit) {
          const [createdAt = '', id = ''] = key?.split(' ') ?? [];
          const after = key === undefined ? undefined : { createdAt, kind, id, stepKey: null };
          return findWaiting(
            context.tx,
            { now: context.now, after, order, limit, goalId, workflowRunId },
            kind,
          );
        },
        load: async (waiting) => ({ item: await describeDecision(context, waiting) }),
      },
      paging,
      context.limits,
    );
  },

  async 'resume-decision/decide'({ id, decision }, context) {
    const decide = id.startsWith('resume-') ? decideWorkflowStep : decidePlanStep;
    return { ...(await decide(context, id, decision)), decision };
  },
};

export function lapsedAttempts(now: string): Filter<Attempt> {
  return { status: 'running', idempotent: false, leaseExpiresAt: new Deadline(now, true) };
}

export async function describeDecision(
  context: Context,
  { id, workflowRunId, stepKey }: Waiting,
): Promise<ResumeDecision> {
  if (workflowRunId === null) return ofAttempt(context, await attempts.read(context, id));
  const flow = await Flow.asStored(context, workflowRunId);
  const step = await flow.step(stepKey as string);
  // A lapse that nobody has stored yet is dated by the end of its lease.
  return ofWorkflowStep(flow, { ...step, since: step.status === 'running' ? step.dueAt : step.since });
}

function summaryOf(key: string, by: string): string {
  return `The step ${key} (${by}) was cut off, and may have taken effect.`;
}

async function ofWorkflowStep(flow: Flow, step: StepState): Promise<ResumeDecision> {
  return {
    id: await decisionIdOf(flow, step),
    workflowRunId: flow.run.id,
    runId: null,
    stepKey: step.key,
    attempt: step.attempts,
    summary: summaryOf(step.key, flow.graph.spec(step).capability ?? `worker ${step.workerId}`),
    goalId: flow.run.goalId,
    createdAt: step.since as string,
  };
}

async function ofAttempt(
  context: Context,
  { id, runId, stepId, capability, goalId, leaseExpiresAt }: Attempt,
): Promise<ResumeDecision> {
  const stepKey = await planSteps.readField(context, stepId, 'key');
  const attempt = await attempts.count(context, { stepId });
  return {
    id,
    workflowRunId: null,
    runId,
    stepKey,
    attempt,
    summary: summaryOf(stepKey, capability),
    goalId,
    createdAt: leaseExpiresAt,
  };
}

async function decideWorkflowStep(context: Context, id: string, decision: Decision): Promise<ResumeDecision> {
  const [seq, position = 0, attempt = 0] =
    /^resume-(\d{1,15})-(\d{1,3})-([1-9]\d{0,8})$/.exec(id)?.slice(1).map(Number) ?? [];
  const run = seq === undefined ? undefined : await workflowRuns.find(context, { seq } as object);
  if (run === undefined) throw noDecision(id);
  return Flow.change(context, run.id, async (flow) => {
    const step = position < flow.graph.steps.length ? await flow.stepAt(position) : undefined;
    if (step === undefined || step.attempts < attempt) throw noDecision(id);
    if (step.status !== 'needs-decision' || step.attempts !== attempt) throw notOpen(id, step.status);
    const decided = await ofWorkflowStep(flow, step);
    const error = { kind: 'aborted', message: 'It was cut off, and the run was aborted.' };
    if (decision === 'skip') await skipStep(flow, step);
    else await flow.signal(step, decision === 'rerun' ? { cause: 'rerun' } : { cause: 'given-up', error });
    return decided;
  });
}

async function decidePlanStep(context: Context, id: string, decision: Decision): Promise<ResumeDecision> {
  const attempt = await attempts.find(context, { id });
  if (attempt === undefined) throw noDecision(id);
  const step = await planSteps.read(context, attempt.stepId);
  if (attempt.status !== 'running' || attempt.leaseExpiresAt > context.now) throw notOpen(id, step.status);
  await attempts.update(context, attempt, { status: 'abandoned' });
  await setStepStatus(
    context,
    step,
    ({ rerun: 'pending', skip: 'skipped', abort: 'failed' } as const)[decision],
  );
  return ofAttempt(context, attempt);
}

function noDecision(id: string): HolonError {
  return new HolonError('not_found', `There is no resume decision ${quote(id)}.`, {
    fix: 'See the open ones with resume-decision/list.',
    details: { id },
  });
}

function notOpen(id: string, state: string): HolonError {
  return new HolonError(
    'invalid_state',
    `The attempt of ${quote(id)} waits for no decision. Its step is ${state}.`,
    {
      fix: 'It was decided, or its holder reported after all. See the open ones with resume-decision/list.',
      details: { state, allowed: ['needs-decision'] },
    },
  );
}
