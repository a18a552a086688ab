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

export const handlers: DomainHandlers<DomainMethods> = {
  ...runtimeHandlers,
  ...workspaceHandlers,
  ...goalHandlers,
  ...turnHandlers,
  ...sessionEventHandlers,
  ...sessionArtifactHandlers,
  ...modelRoutingHandlers,
  ...childLaneHandlers,
};
