import { type FeatureHandlers, listOf, requireState } from '#engine';
import {
  conflict,
  invalidParam,
  type PlanApprovalRequest,
  type PlanReview,
  type PlanReviewMethods,
  quote,
} from '#protocol';
import { planApprovalRequests, planReviews, plans } from '#store';
import { setPlanStatus } from './plan.ts';
import { editable } from './rules.ts';

const undecided = ['pending', 'changes-requested'] as const;

export const planReviewHandlers: FeatureHandlers<PlanReviewMethods> = {
  async 'plan-review/create'(params, context) {
    const { planId, planVersion } = params;
    const plan = await plans.read(context, planId);
    if (planVersion !== plan.version) {
      throw conflict(
        `The plan ${quote(planId)} is at version ${plan.version}, not ${planVersion}.`,
        'Read the plan again, and review what it is now.',
        { version: plan.version },
      );
    }
    requireState(plans.noun, plan, editable, 'Review a revision of it instead.');
    return planReviews.create(context, { ...params, goalId: plan.goalId });
  },

  'plan-review/list': listOf(planReviews, { planId: plans }),

  async 'plan-approval-request/create'(params, context) {
    const { planId, requiredApprovals = 1, reviewers = null } = params;
    if (reviewers && new Set(reviewers).size < requiredApprovals) {
      throw invalidParam(
        '/requiredApprovals',
        'is more than there are reviewers',
        'Name more reviewers, or require fewer approvals.',
      );
    }
    const plan = await plans.read(context, planId);
    requireState(plans.noun, plan, editable, 'Ask for the approval of a revision instead.');
    const updatedAt = context.now;
    for (const earlier of await planApprovalRequests.all(context, { planId, status: undecided })) {
      await planApprovalRequests.update(context, earlier, { status: 'superseded', updatedAt });
    }
    const { goalId, version, status } = await setPlanStatus(context, plan, 'in-review');
    const ofPlan = { goalId, planVersion: version, planStatus: status };
    return planApprovalRequests.create(context, {
      ...params,
      ...ofPlan,
      status: 'pending',
      approvals: 0,
      requiredApprovals,
    });
  },

  async 'plan-approval-request/evaluate'({ id }, context) {
    const request = await planApprovalRequests.read(context, id);
    if (request.status === 'approved' || request.status === 'rejected') return request;
    requireState(planApprovalRequests.noun, request, undecided, 'Evaluate the plan’s latest request.');
    const plan = await plans.read(context, request.planId);
    requireState(
      plans.noun,
      plan,
      ['in-review', 'changes-requested'],
      'Put it, or its revision, in review with a new request.',
    );

    const planVersion = plan.version;
    const { status, approvals } = tally(
      request,
      await planReviews.pick(context, { planId: plan.id, planVersion }, ['reviewer', 'decision']),
    );
    const planStatus = status === 'pending' ? 'in-review' : status;
    if (planStatus !== plan.status) await setPlanStatus(context, plan, planStatus);
    return planApprovalRequests.update(context, request, {
      status,
      approvals,
      planVersion,
      planStatus,
      updatedAt: context.now,
    });
  },

  'plan-approval-request/list': listOf(planApprovalRequests, { planId: plans }),
};

function tally(
  { reviewers, requiredApprovals }: PlanApprovalRequest,
  reviews: readonly Pick<PlanReview, 'reviewer' | 'decision'>[],
): { status: Exclude<PlanApprovalRequest['status'], 'superseded'>; approvals: number } {
  const named = reviewers && new Set(reviewers);
  const counted = reviews.filter(({ reviewer }) => named?.has(reviewer) ?? true);
  const latest = [...new Map(counted.map(({ reviewer, decision }) => [reviewer, decision])).values()];
  const approvals = latest.filter((decision) => decision === 'approve').length;
  if (latest.includes('reject')) return { status: 'rejected', approvals };
  if (latest.includes('request-changes')) return { status: 'changes-requested', approvals };
  return { status: approvals >= requiredApprovals ? 'approved' : 'pending', approvals };
}
