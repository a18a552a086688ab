import * as Type from 'typebox';
import { changingRecordFields, Count, Id, Key, Nullable, OneOf, recordFields, Text } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { changes, creates, lists } from '../shapes.ts';
import { goalId } from './goal.ts';
import { Plan, planId } from './plan.ts';

const planVersion = Count('The version of the plan that was read.');
const reviewer = Key('Who reviews.');
const decision = OneOf(['approve', 'request-changes', 'reject'], 'The reviewer’s verdict.');
const comment = Text('The reviewer’s reasons.');

export const PlanReview = Type.Object(
  {
    id: Id('The review’s id.'),
    planId,
    planVersion,
    reviewer,
    decision,
    comment: Nullable(comment),
    goalId,
    ...recordFields,
  },
  { title: 'PlanReview' },
);
export type PlanReview = Type.Static<typeof PlanReview>;

const requestId = Id('The request’s id.');
const requiredApprovals = Count('How many reviewers have to approve.', { minimum: 1, default: 1 });
const reviewers = Type.Array(reviewer, {
  description: 'Whose reviews count. Left out, anybody’s.',
  minItems: 1,
  maxItems: 100,
});
const status = OneOf(
  ['pending', 'changes-requested', 'approved', 'rejected', 'superseded'],
  'The latest evaluation.',
);

export const PlanApprovalRequest = Type.Object(
  {
    id: requestId,
    planId,
    status,
    approvals: Count('How many reviewers had approved at the latest evaluation.'),
    requiredApprovals,
    reviewers: Nullable(reviewers),
    planVersion,
    planStatus: Plan.properties.status,
    goalId,
    ...changingRecordFields,
  },
  { title: 'PlanApprovalRequest' },
);
export type PlanApprovalRequest = Type.Static<typeof PlanApprovalRequest>;

export const planReviewMethods = {
  'plan-review/create': methodDefinition(() => ({
    summary: 'Review one version of a plan. A version that is no longer the current one is a conflict.',
    ...creates(PlanReview, { planId, planVersion, reviewer, decision, comment: Type.Optional(comment) }),
    errors: ['not_found', 'conflict', 'invalid_state'],
    example: { planId: 'plan-2', planVersion: 3, reviewer: 'maintainer', decision: 'approve' },
  })),
  'plan-review/list': methodDefinition(() => ({
    summary: 'List a plan’s reviews.',
    ...lists(PlanReview, { planId }),
    example: { planId: 'plan-2' },
  })),
  'plan-approval-request/create': methodDefinition(() => ({
    summary: 'Put a plan in review. This replaces any earlier request for it.',
    ...creates(PlanApprovalRequest, {
      planId,
      requiredApprovals: Type.Optional(requiredApprovals),
      reviewers: Type.Optional(reviewers),
    }),
    errors: ['not_found', 'conflict', 'invalid_state'],
    example: { id: 'request-1', planId: 'plan-2' },
  })),
  'plan-approval-request/evaluate': methodDefinition(() => ({
    summary: 'Count each reviewer’s latest review of the current version, and set the plan’s status by it.',
    ...changes(PlanApprovalRequest, { id: requestId }),
    example: { id: 'request-1' },
  })),
  'plan-approval-request/list': methodDefinition(() => ({
    summary: 'List a plan’s approval requests.',
    ...lists(PlanApprovalRequest, { planId, status: Type.Optional(status) }),
    example: { planId: 'plan-2' },
  })),
};
export type PlanReviewMethods = MethodsOf<typeof planReviewMethods>;
