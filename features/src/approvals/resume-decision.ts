import { decide, type FeatureHandlers, pageByKey, readDecision } from '#engine';
import type { ResumeDecision, ResumeDecisionMethods } from '#protocol';
import { findWaiting, goals, type Waiting, workflowRuns } from '#store';

export const resumeDecisionHandlers: FeatureHandlers<ResumeDecisionMethods> = {
  async 'resume-decision/list'({ workflowRunId, goalId, ...paging }, context) {
    await workflowRuns.mustExist(context, workflowRunId);
    await goals.mustExist(context, goalId);
    const kind = 'resume-decision';
    return pageByKey<Waiting, ResumeDecision>(
      {
        name: 'decisions',
        keyOf: ({ createdAt, id }) => `${createdAt} ${id}`,
        entries(key, order, limit) {
          const [createdAt = '', id = ''] = key?.split(' ') ?? [];
          const after = key === undefined ? undefined : { createdAt, kind, id, stepKey: null };
          return findWaiting(
            context.tx,
            { now: context.now, after, order, limit, goalId, workflowRunId },
            kind,
          );
        },
        load: async ({ id }) => ({ item: await readDecision(context, id) }),
      },
      paging,
      context.limits,
    );
  },

  async 'resume-decision/decide'({ id, decision }, context) {
    return { ...(await decide(context, id, decision)), decision };
  },
};
