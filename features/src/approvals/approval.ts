import {
  applyApproval,
  approvalAsOf,
  approvalTopic,
  type Context,
  type FeatureHandlers,
  findCapability,
  judge,
  later,
  lowestTrust,
  openApproval,
  presentApproval,
  requireState,
  scopeOf,
  secretsOf,
  settleApproval,
} from '#engine';
import {
  type ApprovalMethods,
  capabilityEffects,
  type ExecutionApproval,
  type ParamsOf,
  type Policy,
} from '#protocol';
import {
  approvals,
  Deadline,
  type Filter,
  goals,
  markExpiredApprovals,
  runs,
  type StoredApproval,
  workflowRuns,
} from '#store';
import { listInbox } from './inbox.ts';

const statusByVerdict = { allow: 'approved', ask: 'pending', deny: 'rejected' } as const;

export const approvalHandlers: FeatureHandlers<ApprovalMethods> = {
  'execution-approval/request': (params, context) => requestApproval(params, context),

  async 'execution-approval/read'({ id }, context) {
    const approval = approvalAsOf(context.now, await approvals.read(context, id));
    const inMs =
      approval.expiresAt === null ? undefined : Date.parse(approval.expiresAt) - Date.parse(context.now);
    const result = await presentApproval(context, approval);
    return approval.status === 'pending'
      ? context.notYet(result, { topic: approvalTopic(id), inMs })
      : result;
  },

  async 'execution-approval/list'({ goalId, runId, workflowRunId, status, ...paging }, context) {
    const { now } = context;
    await goals.mustExist(context, goalId);
    await runs.mustExist(context, runId);
    await workflowRuns.mustExist(context, workflowRunId);
    let filter: Filter<StoredApproval> = { status };
    if (status === 'pending') filter = { status, expiresAt: new Deadline(now, false) };
    if (status === 'expired') filter = { status: ['pending', 'expired'], expiresAt: new Deadline(now, true) };
    const page = await approvals.list(context, { goalId, runId, workflowRunId, ...filter }, paging);
    const items: ExecutionApproval[] = [];
    for (const approval of page.items)
      items.push(await presentApproval(context, approvalAsOf(now, approval)));
    return { ...page, items };
  },

  async 'execution-approval/decide'({ id, decision, note = null }, context) {
    const approval = approvalAsOf(context.now, await approvals.read(context, id));
    const status = decision === 'approve' ? 'approved' : 'rejected';
    if (approval.status === status) return presentApproval(context, approval);
    requireState(approvals.noun, approval, ['pending'], 'The first decision stands. Request a new approval.');
    const decided = await settleApproval(context, approval, { status, decidedBy: 'person', note });
    if (decided.workflowRunId !== null) await applyApproval(context, decided);
    return presentApproval(context, decided);
  },

  async 'inbox/list'({ goalId, ...paging }, context) {
    await goals.mustExist(context, goalId);
    return listInbox(context, goalId, paging);
  },
};

export interface Asker {
  /** Of the run on whose behalf it is asked. */
  readonly policy?: Policy | null;
  readonly sensitive?: boolean;
}

export async function requestApproval(
  params: ParamsOf<ApprovalMethods['execution-approval/request']>,
  context: Context,
  { policy: stored, sensitive }: Asker = {},
): Promise<ExecutionApproval> {
  const { now, services } = context;
  const { tool, expiresInMs } = params;
  const { goalId, trust: ofGoal } = await scopeOf(context, params.goalId);
  const trust = lowestTrust([params.trust, ofGoal]);
  // Of a tool that Holon knows, a claim can only make the effect graver.
  const known = (await findCapability(context, tool))?.effect;
  const effect = capabilityEffects.findLast((one) => one === known || one === params.effect) ?? params.effect;
  const status =
    statusByVerdict[
      judge({ name: tool, effect, trust, claimed: true, sensitive }, services.configuration.policy, stored)
    ];
  const expiresAt = status === 'pending' && expiresInMs ? later(now, expiresInMs) : null;
  const input = secretsOf(services).mask(params.input ?? null);
  await markExpiredApprovals(context.tx, { now });
  const approval = await openApproval(context, {
    ...params,
    status,
    effect,
    input,
    trust,
    goalId,
    expiresAt,
  });
  return presentApproval(context, approval);
}
