import {
  checkValue,
  type Context,
  type FeatureHandlers,
  Flow,
  graphOf,
  isFinal,
  lowestTrust,
  OPEN_STATUSES,
  policyToKeep,
  readInSlices,
  readLog,
  requireOpen,
  scopeOf,
  startRun,
  unpaused,
} from '#engine';
import type { ListParams, Page, ParamsOf, WorkflowRun, WorkflowRunMethods } from '#protocol';
import {
  cachedRuns,
  evidence,
  type Filter,
  goals,
  type RunState,
  type Sliced,
  unfinishedGoal,
  workflowDefinitions,
  workflowEvents,
  workflowRuns,
  workflowSteps,
  workflowValues,
} from '#store';
import { executing } from './execute.ts';
import { presentRun, withSteps } from './present.ts';

export const workflowRunHandlers: FeatureHandlers<WorkflowRunMethods> = {
  'workflow-run/create': async (params, context) => withSteps(await createRun(params, context), params.input),

  async 'workflow-run/read'({ id, stepKey, waitMs }, context) {
    await context.pin(workflowRuns, id);
    const flow = await Flow.load(context, id);
    const run = await withSteps(flow);
    if (stepKey !== undefined)
      run.output = await workflowValues.get(context.tx, id, (await flow.step(stepKey)).key);
    return waitMs && !isFinal(run) && !run.needsPerson ? flow.notYet(run) : run;
  },

  async 'workflow-run/list'({ definitionId, goalId, status, ...paging }, context) {
    await workflowDefinitions.mustExist(context, definitionId);
    await goals.mustExist(context, goalId);
    const filter = { kind: 'graph', definitionId, goalId, status };
    const mayCancel = (await unfinishedGoal(context.tx, {})).length > 0;
    if (mayCancel || (await clockHasMovedRuns(context))) {
      const reachable = ['running', 'waiting', 'failed', ...(mayCancel ? ['cancelled', 'paused'] : [])];
      const stored = status && reachable.includes(status) ? [...new Set([...OPEN_STATUSES, status])] : status;
      return listAsOfNow(context, { ...filter, status: stored }, status, paging);
    }
    const page = await workflowRuns.list(context, filter, paging);
    return { ...page, items: page.items.map(presentRun) };
  },

  'workflow-run/pause': ({ id }, context) =>
    Flow.change(context, id, async (flow) => {
      requireOpen(flow);
      await flow.become({ ...flow.run, status: 'paused' });
      return saved(flow);
    }),

  'workflow-run/resume': ({ id }, context) =>
    Flow.change(context, id, async (flow) => {
      requireOpen(flow);
      await flow.become(unpaused(flow.run));
      return saved(flow);
    }),

  'workflow-run/cancel': ({ id }, context) =>
    Flow.change(context, id, async (flow) => {
      if (flow.run.status === 'cancelled') return withSteps(flow);
      requireOpen(flow);
      await flow.become({ ...flow.run, status: 'cancelled', endedAt: context.now });
      return saved(flow);
    }),

  'workflow-run/execute-safe': executing(true),

  'workflow-run/execute-ready': executing(false),

  'workflow-run/events': ({ id, ...range }, context) =>
    readLog(context, { log: workflowEvents, owners: workflowRuns, id }, range),

  async 'workflow-run/evidence'({ id, ...paging }, context) {
    await workflowRuns.mustExist(context, id);
    return evidence.list(context, { workflowRunId: id }, paging);
  },
};

/** `origin` is of a schedule, whose runs are as if its own creator had started them. */
export async function createRun(
  params: ParamsOf<WorkflowRunMethods['workflow-run/create']>,
  context: Context,
  origin?: Pick<RunState, 'root' | 'policy'>,
): Promise<Flow> {
  const { definitionId, input } = params;
  checkValue(input, '/input');
  const graph = await graphOf(context, definitionId);
  const { goalId, root, trust } = await scopeOf(context, params.goalId);
  const { length: active } = graph.steps.filter(
    ({ kind, dependsOn, requiresApproval }) =>
      (kind === 'capability' || kind === 'external') && !requiresApproval && !dependsOn?.length,
  );
  const run = workflowRuns.draft(context.now, {
    ...params,
    status: active > 0 ? 'running' : 'waiting',
    name: graph.name,
    goalId,
    trust: lowestTrust([params.trust, trust]),
    policy: origin?.policy ?? policyToKeep(context.services.configuration.policy),
    kind: 'graph',
    unfinished: graph.steps.length,
    active,
    root: origin?.root ?? root,
    goalInactive: false,
  });
  await cachedRuns.insert(context, run, params.id !== undefined);
  const flow = Flow.ofNew(context, graph, run);
  workflowValues.put(context.tx, run.id, '', input);
  await startRun(flow);
  await flow.followGoal();
  await flow.save();
  return flow;
}

async function saved(flow: Flow): ReturnType<typeof withSteps> {
  await flow.save();
  return withSteps(flow);
}

async function clockHasMovedRuns({ tx, now }: Context): Promise<boolean> {
  for (const kind of ['external', 'capability', 'wait-for-event'] as const)
    if ((await workflowSteps.overdue(tx, { kind, now, limit: 1 })).length > 0) return true;
  return false;
}

/** Any open run may have a status other than the stored one, so a filtered page can come out short. */
function listAsOfNow(
  first: Context,
  filter: Filter<RunState>,
  wanted: RunState['status'] | undefined,
  paging: ListParams,
): Promise<Sliced<Page<WorkflowRun>>> {
  let { cursor } = paging;
  return readInSlices(first, async (context) => {
    const { items: stored, nextCursor } = await workflowRuns.list(context, filter, { ...paging, cursor });
    const items: WorkflowRun[] = [];
    for (const one of stored) {
      const run = isFinal(one) ? one : (await Flow.load(context, one)).run;
      if (wanted === undefined || run.status === wanted) items.push(presentRun(run));
    }
    cursor = nextCursor ?? undefined;
    return items.length > 0 || nextCursor === null ? { items, nextCursor } : undefined;
  });
}
