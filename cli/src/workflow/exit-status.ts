import type { WorkflowRunWithSteps } from '#protocol';

export const EXIT_STATUS_HELP =
  'Exit with 1 if the run has failed or was cancelled, 3 if it needs a person, and 4 if it has not ended.';

export function exitStatusOf({ status, needsPerson, endedAt }: WorkflowRunWithSteps): number {
  if (status === 'succeeded') return 0;
  if (endedAt !== null) return 1;
  return needsPerson ? 3 : 4;
}
