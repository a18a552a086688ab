import type { DomainMethods } from '#protocol';
import type { DomainHandlers } from './context.ts';
import { childLaneHandlers } from './domains/child-lane.ts';
import { goalHandlers } from './domains/goal.ts';
import { modelRoutingHandlers } from './domains/model-routing.ts';
import { runtimeHandlers } from './domains/runtime.ts';
import { sessionArtifactHandlers } from './domains/session-artifact.ts';
import { sessionEventHandlers } from './domains/session-event.ts';
import { turnHandlers } from './domains/turn.ts';
import { workspaceHandlers } from './domains/workspace.ts';
import { planHandlers } from './domains/plan/index.ts';
import { planReviewHandlers } from './domains/plan-review.ts';
import { questionHandlers } from './domains/question.ts';
import { assumptionHandlers } from './domains/assumption.ts';
import { skillHandlers } from './domains/skill.ts';
import { capabilityHandlers } from './domains/capability.ts';
import { approvalHandlers } from './domains/approval.ts';
import { runHandlers } from './domains/run/index.ts';

export const handlers: DomainHandlers<DomainMethods> = {
  ...runtimeHandlers,
  ...workspaceHandlers,
  ...goalHandlers,
  ...turnHandlers,
  ...sessionEventHandlers,
  ...sessionArtifactHandlers,
  ...modelRoutingHandlers,
  ...childLaneHandlers,
  ...planHandlers,
  ...planReviewHandlers,
  ...questionHandlers,
  ...assumptionHandlers,
  ...skillHandlers,
  ...capabilityHandlers,
  ...approvalHandlers,
  ...runHandlers,
};

/** A repeated execute does not run again. It answers with its run as that is now. */
export const repeatedAs: Readonly<Record<string, (typeof handlers)['run/read'] | undefined>> = {
  'run/execute': handlers['run/read'],
  'run/execute-safe': handlers['run/read'],
};
