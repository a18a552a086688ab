import { Plan, PlanApprovalRequest, PlanReview, PlanStep } from '#protocol';
import { RecordTable } from '../record-table.ts';

export const plans = new RecordTable<Plan>('plans', 'plan', Plan);
export const planSteps = new RecordTable<PlanStep>('planSteps', 'plan step', PlanStep);
export const planReviews = new RecordTable<PlanReview>('planReviews', 'review', PlanReview);
export const planApprovalRequests = new RecordTable<PlanApprovalRequest>(
  'planApprovalRequests',
  'approval request',
  PlanApprovalRequest,
);
