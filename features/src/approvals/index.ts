/** What waits for a person: approvals, steps that were cut off, and the inbox that lists them all. */
import { type Feature, readDecision } from '#engine';
import { approvals, Deadline, summaryOfText } from '#store';
import { approvalHandlers } from './approval.ts';
import { resumeDecisionHandlers } from './resume-decision.ts';

export const approvalsFeature = {
  handlers: [approvalHandlers, resumeDecisionHandlers],
  inboxSources: {
    approval: {
      count: (context) =>
        approvals.count(context, { status: 'pending', expiresAt: new Deadline(context.now, false) }),
      describe: summaryOfText,
    },
    'resume-decision': { describe: (context, { id }) => readDecision(context, id) },
  },
} satisfies Feature;

export { requestApproval } from './approval.ts';
export { countInbox } from './inbox.ts';
