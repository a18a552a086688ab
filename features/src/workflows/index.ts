/** Graphs of steps, their runs and workers, and the schedules and callbacks that start or move them. */
import { type Feature, graphOf } from '#engine';
import { workflowRuns } from '#store';
import { workflowDefinitionHandlers } from './definition.ts';
import { readAhead } from './read-ahead.ts';
import { executeReadyRuns } from './ready-runs.ts';
import { workflowRunHandlers } from './run.ts';
import { workflowStepHandlers } from './step.ts';
import { dueSchedules } from './ticks.ts';
import { triggerHandlers } from './trigger.ts';

export const workflowsFeature = {
  handlers: [workflowDefinitionHandlers, workflowRunHandlers, workflowStepHandlers, triggerHandlers],
  inboxSources: {
    'human-gate': {
      async describe(context, { id, stepKey }) {
        const graph = await graphOf(context, await workflowRuns.readField(context, id, 'definitionId'));
        return {
          summary: graph.spec({ position: graph.positionOf(stepKey as string) }).prompt ?? '',
          parsed: graph,
        };
      },
    },
  },
  jobs: [executeReadyRuns, dueSchedules],
  readAhead,
} satisfies Feature;
