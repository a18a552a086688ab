import { type ChildLaneMethods, childLaneMethods } from './domains/child-lane.ts';
import { type GoalMethods, goalMethods } from './domains/goal.ts';
import { type ModelRoutingMethods, modelRoutingMethods } from './domains/model-routing.ts';
import { type RuntimeMethods, runtimeMethods } from './domains/runtime.ts';
import { type SessionArtifactMethods, sessionArtifactMethods } from './domains/session-artifact.ts';
import { type SessionEventMethods, sessionEventMethods } from './domains/session-event.ts';
import { type TurnMethods, turnMethods } from './domains/turn.ts';
import { type WorkspaceMethods, workspaceMethods } from './domains/workspace.ts';
import { type Durable, durable } from './durable.ts';
import { defineProtocol, type Protocol } from './protocol.ts';

export interface DomainMethods
  extends RuntimeMethods,
    WorkspaceMethods,
    GoalMethods,
    TurnMethods,
    SessionEventMethods,
    SessionArtifactMethods,
    ModelRoutingMethods,
    ChildLaneMethods {}

const domainMethods: DomainMethods = {
  ...runtimeMethods,
  ...workspaceMethods,
  ...goalMethods,
  ...turnMethods,
  ...sessionEventMethods,
  ...sessionArtifactMethods,
  ...modelRoutingMethods,
  ...childLaneMethods,
};

/** Holon's own methods, as callers see them. */
export interface HolonMethods extends Durable<DomainMethods> {}

export const holonProtocol: Protocol = defineProtocol({
  name: 'holon',
  version: '0.1.0',
  methods: durable(domainMethods),
});
