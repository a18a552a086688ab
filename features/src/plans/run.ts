import {
  type Context,
  type FeatureHandlers,
  listOf,
  lowestTrust,
  policyToKeep,
  readLog,
  recordEvidence,
  requireState,
  scopeOf,
  wakeRuns,
} from '#engine';
import { invalidParam, type RunMethods } from '#protocol';
import { evidence, goals, plans, runEvents, runs, workflowRuns } from '#store';
import { reasonsAgainst } from './eligibility.ts';
import { createEngineRun, hasEngineRun } from './engine-run.ts';
import { executing, readRun } from './execute.ts';
import { readPlan } from './plan.ts';
import {
  appendRunEvent,
  isOpen,
  logRun,
  moveRun,
  openStatuses,
  runtimeKinds,
  withSteps,
} from './run-record.ts';

export const runHandlers: FeatureHandlers<RunMethods> = {
  async 'run/create'(params, context) {
    const { planId } = params;
    const goalId = await plans.readField(context, planId, 'goalId');
    const trust = lowestTrust([params.trust, (await scopeOf(context, goalId)).trust]);
    const policy = policyToKeep(context.services.configuration.policy);
    const run = await runs.create(context, {
      ...params,
      status: 'queued',
      goalId,
      trust,
      waitingFor: [],
      policy,
    });
    if (!(await hasEngineRun(context, planId))) await createEngineRun(context, planId, goalId);
    await logRun(context, run, 'run-status', { status: 'queued', previousStatus: null });
    await wakeRuns(context, goalId, 'id', run.id);
    return withSteps(context, run);
  },

  async 'run/check-eligibility'({ id }, context) {
    const run = await runs.read(context, id);
    const reasons = await reasonsAgainst(context, run, await readPlan(context, run.planId));
    if (!isOpen(run))
      reasons.unshift({
        kind: 'run-ended',
        message: `The run has ${run.status === 'cancelled' ? 'been ' : ''}${run.status}.`,
      });
    return { eligible: reasons.length === 0, reasons };
  },

  'run/execute-safe': executing(true),

  'run/execute': executing(false),

  'run/read': readRun,

  'run/list': listOf(runs, { goalId: goals, planId: plans }),

  async 'run/cancel'({ id }, context) {
    const run = await runs.read(context, id);
    if (run.status !== 'cancelled')
      requireState(runs.noun, run, openStatuses, 'There is nothing left to cancel.');
    return withSteps(context, await moveRun(context, run, 'cancelled'));
  },

  async 'run-event/create'({ runId, tier, kind, payload = {} }, context) {
    if (Object.hasOwn(runtimeKinds, kind))
      throw invalidParam('/kind', 'is one that only the runtime appends', 'Choose another kind.');
    return appendRunEvent(context, await runs.read(context, runId), { tier, kind, payload });
  },

  'run-event/list': ({ runId, tier, ...range }, context) =>
    readLog(context, { log: runEvents, owners: runs, id: runId, filter: { tier } }, range),

  'evidence/create': async (params, context) =>
    recordEvidence(context, { ...params, goalId: await ownerGoal(context, params) }),

  async 'evidence/list'({ goalId, runId, workflowRunId, kind, ...paging }, context) {
    await ownerGoal(context, { goalId, runId, workflowRunId });
    return evidence.list(context, { goalId, runId, workflowRunId, kind }, paging);
  },
};

function ownerGoal(
  context: Context,
  { goalId, runId, workflowRunId }: { goalId?: string; runId?: string; workflowRunId?: string },
): Promise<string | null> {
  if ([goalId, runId, workflowRunId].filter(Boolean).length !== 1) {
    const fix = 'Name the one goal, run or workflow run that the evidence belongs to.';
    throw invalidParam('/goalId', 'or runId or workflowRunId is required, and only one of them', fix);
  }
  if (runId !== undefined) return runs.readField(context, runId, 'goalId');
  if (workflowRunId !== undefined) return workflowRuns.readField(context, workflowRunId, 'goalId');
  return goals.readField(context, goalId as string, 'id');
}
