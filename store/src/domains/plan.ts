import { Assumption, Plan, PlanApprovalRequest, PlanReview, PlanStep, Question } from '#protocol';
import { RecordTable } from '../record-table.ts';

export const plans = new RecordTable<Plan>('plans', 'plan', Plan);
export const planSteps = new RecordTable<PlanStep>('planSteps', 'plan step', PlanStep);
export const planReviews = new RecordTable<PlanReview>('planReviews', 'review', PlanReview);
export const planApprovalRequests = new RecordTable<PlanApprovalRequest>(
  'planApprovalRequests',
  'approval request',
  PlanApprovalRequest,
);
export const questions = new RecordTable<Question>('questions', 'question', Question);
export const assumptions = new RecordTable<Assumption>('assumptions', 'assumption', Assumption);
