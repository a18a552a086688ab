/** Plans, their reviews, questions and assumptions, and the runs that carry them out. */
import type { Feature } from '#engine';
import { plans, questions, summaryOfText } from '#store';
import { assumptionHandlers } from './assumption.ts';
import { executeAutomaticRuns } from './automatic-runs.ts';
import { planKind } from './engine-run.ts';
import { planHandlers } from './plan.ts';
import { questionHandlers } from './question.ts';
import { planReviewHandlers } from './review.ts';
import { cancelRunsOfGoal } from './run-record.ts';
import { runHandlers } from './run.ts';

export const plansFeature = {
  handlers: [planHandlers, planReviewHandlers, questionHandlers, assumptionHandlers, runHandlers],
  inboxSources: {
    question: { count: (context) => questions.count(context, { status: 'open' }), describe: summaryOfText },
    'plan-review': {
      count: (context) => plans.count(context, { status: 'in-review' }),
      describe: summaryOfText,
    },
  },
  runKinds: { plan: planKind },
  onGoalCancelled: cancelRunsOfGoal,
  jobs: [executeAutomaticRuns],
} satisfies Feature;
