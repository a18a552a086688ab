import type { DomainMethods, HolonError } from '#protocol';
import type { Context, DomainHandlers } from './context.ts';
import { explainDefinition } from './domains/workflow/check-definition.ts';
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
import { workflowDefinitionHandlers } from './domains/workflow/definition.ts';
import { workflowRunHandlers } from './domains/workflow/run.ts';
import { workflowStepHandlers } from './domains/workflow/step.ts';
import { resumeDecisionHandlers } from './domains/resume-decision.ts';
import { telemetryHandlers } from './domains/telemetry.ts';
import { harnessProfileHandlers } from './domains/harness-profile.ts';
import { targetHandlers } from './domains/target.ts';
import { bridgeHandlers } from './domains/bridge.ts';
import { observationHandlers } from './domains/observation.ts';
import { rustCodeToolHandlers } from './domains/rust-code-tool.ts';
import { triggerHandlers } from './domains/trigger.ts';
import { steeringHandlers } from './domains/steering.ts';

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
  ...workflowDefinitionHandlers,
  ...workflowRunHandlers,
  ...workflowStepHandlers,
  ...resumeDecisionHandlers,
  ...telemetryHandlers,
  ...harnessProfileHandlers,
  ...targetHandlers,
  ...bridgeHandlers,
  ...observationHandlers,
  ...rustCodeToolHandlers,
  ...triggerHandlers,
  ...steeringHandlers,
};

/** A repeated execute does not run again. It answers with its run as that is now. */
export const repeatedAs: ByMethod<(params: { id: string }, context: Context) => unknown> = {
  'run/execute': handlers['run/read'],
  'run/execute-safe': handlers['run/read'],
  'workflow-run/execute-ready': ({ id }, context) => handlers['workflow-run/read']({ id }, context),
  'workflow-run/execute-safe': ({ id }, context) => handlers['workflow-run/read']({ id }, context),
};

/** These add to the schema's refusal what it cannot see, so that the caller learns of every fault at once. */
export const explainers: ByMethod<(params: unknown, refusal: HolonError) => HolonError> = {
  'workflow-definition/create': explainDefinition,
};

type ByMethod<Value> = Readonly<Record<string, Value | undefined>>;
