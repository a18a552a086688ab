import {
  changesBefore,
  type Context,
  type Execution,
  type FeatureHandlers,
  lowestTrust,
  perform,
  policyToKeep,
  readLog,
  recordEvidence,
  requireState,
  scopeOf,
  shortMessage,
  wakeRuns,
  workTopic,
} from '#engine';
import { cancelled, invalidParam, type RunMethods, type RunWithSteps } from '#protocol';
import { evidence, goals, plans, runEvents, runs, workflowRuns } from '#store';
import { advance, conclude, type Progress, runningHold } from './advance.ts';
import { leaseOn } from './attempt.ts';
import { reasonsAgainst } from './eligibility.ts';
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
    const { id, ...stamp } = context.stamp(params);
    const fields = { planId, goalId, trust, error: null, waitingFor: [], policy, endedAt: null };
    const run = await runs.insert(context, {
      id,
      status: 'queued',
      ...fields,
      ...stamp,
      updatedAt: context.now,
    });
    await logRun(context, run, 'run-status', { status: 'queued', previousStatus: null });
    await wakeRuns(context, goalId, 'id', id);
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

  'run/execute-safe': { handle: ({ id }, execution) => execute(id, true, 0, execution), repeat: readRun },

  'run/execute': {
    handle: ({ id, waitMs = 0 }, execution) => execute(id, false, waitMs, execution),
    repeat: readRun,
  },

  'run/read': readRun,

  async 'run/list'({ goalId, planId, status, ...paging }, context) {
    await goals.mustExist(context, goalId);
    await plans.mustExist(context, planId);
    return runs.list(context, { goalId, planId, status }, paging);
  },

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

  async 'evidence/create'(params, context) {
    const { runId = null, workflowRunId = null, kind, summary, data = null } = params;
    const goalId = await ownerGoal(context, params);
    return recordEvidence(
      context,
      { kind, stepKey: null, summary, data, runId, workflowRunId, goalId },
      params,
    );
  },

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

/** A run whose process has died is still stored as running. A read shows what is so, without writing. */
async function readRun({ id }: { id: string }, context: Context): Promise<RunWithSteps> {
  const run = await withSteps(context, await runs.read(context, id));
  if (run.status !== 'running') return run;
  const waitingFor = [];
  for (const step of run.steps)
    if (step.status === 'running') waitingFor.push(await runningHold(context, step));
  const cutOff =
    waitingFor.length > 0 && waitingFor.every(({ kind }) => kind === 'needs-decision' || kind === 'stopped');
  return cutOff ? { ...run, status: 'waiting', waitingFor } : run;
}

async function execute(
  id: string,
  safe: boolean,
  waitMs: number,
  execution: Execution,
): Promise<RunWithSteps> {
  const { signal, ending, stopping } = execution;
  if (signal.aborted) throw cancelled();
  const progress: Progress = { safe, tried: new Map(), first: true, stopping: false };
  let waitUntil: number | undefined;
  for (; ; progress.first = false) {
    const next = await execution.writeIfNeeded(async (context) => {
      progress.stopping = signal.aborted || stopping.aborted;
      const found = await advance(context, id, progress);
      if ('task' in found) return found;
      const watch =
        waitMs > 0 && isOpen(found.run) ? context.tx.watch(workTopic(found.run.goalId)) : undefined;
      return { run: await withSteps(context, found.run), watch };
    });
    if ('task' in next) {
      const { task, tentative } = next;
      const outcome = await perform(task, execution, leaseOn(task));
      if (tentative) progress.tried.set(task.id, outcome.error && shortMessage(outcome.error));
      await execution.write((context) => conclude(context, task, outcome, tentative));
      waitUntil = undefined;
      continue;
    }
    const { run, watch } = next;
    waitUntil ??= performance.now() + waitMs;
    // A lease lapses by the clock alone, with no change to announce.
    const leased = run.waitingFor.some(({ kind }) => kind === 'step-running');
    const lookAgainAt: number = leased ? Math.min(waitUntil, performance.now() + 1000) : waitUntil;
    const changed =
      watch &&
      (await changesBefore(watch.changed, lookAgainAt, [signal, ending, stopping]).finally(() =>
        watch.stop(),
      ));
    if (signal.aborted && isOpen(run)) throw cancelled();
    if (!changed && (lookAgainAt >= waitUntil || !watch || ending.aborted || stopping.aborted)) return run;
  }
}
