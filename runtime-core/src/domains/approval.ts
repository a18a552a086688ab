import {
  type ApprovalMethods,
  capabilityEffects,
  type ExecutionApproval,
  type ParamsOf,
  type Policy,
} from '#protocol';
import { approvals, Deadline, type Filter, goals, markExpiredApprovals, runs, workflowRuns } from '#store';
import { findCapability } from '../capabilities/catalog.ts';
import type { Context, DomainHandlers } from '../context.ts';
import { approvalTopic, asOf, openApproval, settleApproval } from '../execution/approvals.ts';
import { settingOf } from '../execution/invoke.ts';
import { judge, lowestTrust } from '../execution/policy.ts';
import { secretsOf } from '../execution/secrets.ts';
import { pageByKey } from '../page-by-key.ts';
import { requireState } from '../states.ts';
import { later } from '../utc.ts';
import { inboxItems } from './inbox.ts';
import { applyApproval } from './workflow/step-approval.ts';

const statusByVerdict = { allow: 'approved', ask: 'pending', deny: 'rejected' } as const;

export const approvalHandlers: DomainHandlers<ApprovalMethods> = {
  'execution-approval/request': (params, context) => requestApproval(params, context),

  async 'execution-approval/read'({ id }, context) {
    const approval = asOf(context.now, await approvals.read(context, id));
    const expiresInMs =
      approval.expiresAt === null ? undefined : Date.parse(approval.expiresAt) - Date.parse(context.now);
    if (approval.status === 'pending') context.waitFor(approvalTopic(id), undefined, expiresInMs);
    return approval;
  },

  async 'execution-approval/list'({ goalId, runId, workflowRunId, status, ...paging }, context) {
    const { now } = context;
    await goals.mustExist(context, goalId);
    await runs.mustExist(context, runId);
    await workflowRuns.mustExist(context, workflowRunId);
    let filter: Filter<ExecutionApproval> = { status };
    if (status === 'pending') filter = { status, expiresAt: new Deadline(now, false) };
    if (status === 'expired') filter = { status: ['pending', 'expired'], expiresAt: new Deadline(now, true) };
    const page = await approvals.list(context, { goalId, runId, workflowRunId, ...filter }, paging);
    return { ...page, items: page.items.map((approval) => asOf(now, approval)) };
  },

  async 'execution-approval/decide'({ id, decision, note = null }, context) {
    const approval = asOf(context.now, await approvals.read(context, id));
    const status = decision === 'approve' ? 'approved' : 'rejected';
    if (approval.status === status) return approval;
    requireState(approvals.noun, approval, ['pending'], 'The first decision stands. Request a new approval.');
    const decided = await settleApproval(context, approval, { status, decidedBy: 'person', note });
    if (decided.workflowRunId !== null) await applyApproval(context, decided);
    return decided;
  },

  async 'inbox/list'({ goalId, ...paging }, context) {
    await goals.mustExist(context, goalId);
    const items = (await inboxItems(context)).filter(
      (item) => goalId === undefined || item.goalId === goalId,
    );
    return pageByKey(
      'inbox',
      items,
      ({ createdAt, kind, id, stepKey }) => `${createdAt} ${kind} ${id} ${stepKey}`,
      paging,
      context.limits,
    );
  },
};

/** `stored` is the policy of the run on whose behalf it is asked. */
export async function requestApproval(
  params: ParamsOf<ApprovalMethods['execution-approval/request']>,
  context: Context,
  stored?: Policy | null,
): Promise<ExecutionApproval> {
  const { now, services } = context;
  const { tool, expiresInMs } = params;
  const { goalId, trust: ofGoal } = await settingOf(context, params.goalId);
  const trust = lowestTrust([params.trust, ofGoal]);
  // Of a tool that Holon knows, a claim can only make the effect graver.
  const known = (await findCapability(context, tool))?.effect;
  const effect = capabilityEffects.findLast((one) => one === known || one === params.effect) ?? params.effect;
  const status =
    statusByVerdict[
      judge({ name: tool, effect, trust, claimed: true }, services.configuration.policy, stored)
    ];
  const expiresAt = status === 'pending' && expiresInMs ? later(now, expiresInMs) : null;
  const input = secretsOf(services).mask(params.input ?? null);
  await markExpiredApprovals.run(context.tx, { now });
  return openApproval(context, {
    id: params.id,
    metadata: params.metadata,
    status,
    tool,
    effect,
    input,
    trust,
    goalId,
    expiresAt,
  });
}
