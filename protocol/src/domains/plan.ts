import * as Type from 'typebox';
import {
  AnyJson,
  changingRecordFields,
  Count,
  Flag,
  Id,
  Key,
  Name,
  Nullable,
  OneOf,
  Text,
} from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { changes, creates, lists, reads } from '../shapes.ts';
import { goalId } from './goal.ts';

/** Few enough for a person to review, and for `plan/read` to return whole. */
export const MAX_PLAN_STEPS = 200;

export const planId = Id('The plan’s id.');
export const stepKey = Id('The step’s name within its plan.');
const stepId = Id('The step’s id.');
const title = Name('What it does.');
const description = Text('The same in more detail.');
const dependsOn = Type.Array(stepKey, {
  description: 'The keys of the steps that come first.',
  maxItems: MAX_PLAN_STEPS,
});
const capability = Key('The key of the capability that carries the step out.');
const input = AnyJson('The capability’s input. {"$secret":"NAME"} stands for a secret.');

const stepStatus = OneOf(
  ['pending', 'running', 'succeeded', 'failed', 'skipped'],
  'The last three are final.',
);
const status = OneOf(
  ['draft', 'in-review', 'changes-requested', 'approved', 'rejected', 'superseded', 'completed', 'cancelled'],
  'Only evaluating an approval request approves a plan, and only a revision supersedes one.',
);

const stepFields = {
  key: stepKey,
  title,
  description: Type.Optional(description),
  dependsOn: Type.Optional(dependsOn),
  capability: Type.Optional(capability),
  input: Type.Optional(input),
};
const NewPlanStep = Type.Object(stepFields, { title: 'NewPlanStep' });
export type NewPlanStep = Type.Static<typeof NewPlanStep>;
const steps = Type.Array(NewPlanStep, { description: 'The steps, in order.', maxItems: MAX_PLAN_STEPS });

export const PlanStep = Type.Object(
  {
    id: stepId,
    key: stepKey,
    status: stepStatus,
    title,
    dependsOn,
    capability: Nullable(capability),
    input,
    description: Nullable(description),
    planId,
    goalId,
    ...changingRecordFields,
  },
  { title: 'PlanStep' },
);
export type PlanStep = Type.Static<typeof PlanStep>;

export const Plan = Type.Object(
  {
    id: planId,
    goalId,
    status,
    version: Count('Starts at 1, and rises when the steps or their references change.'),
    title,
    description: Nullable(description),
    parentPlanId: Nullable(Id('The plan that this one revises.')),
    ...changingRecordFields,
  },
  { title: 'Plan' },
);
export type Plan = Type.Static<typeof Plan>;

const PlanWithSteps = Type.Object(
  { ...Plan.properties, steps: Type.Array(PlanStep) },
  { title: 'PlanWithSteps' },
);
export type PlanWithSteps = Type.Static<typeof PlanWithSteps>;

const PlanComparison = Type.Object(
  {
    planId,
    parentPlanId: Id('The plan that it was compared with.'),
    changedFields: Type.Array(Type.String(), { description: 'Which of title and description differ.' }),
    added: Type.Array(PlanStep),
    removed: Type.Array(PlanStep),
    changed: Type.Array(Type.Object({ key: stepKey, fields: Type.Array(Type.String()) })),
    reordered: Flag('Whether the steps that both have stand in another order.'),
  },
  { title: 'PlanComparison' },
);
export type PlanComparison = Type.Static<typeof PlanComparison>;

export const planMethods = {
  'plan/create': methodDefinition(() => ({
    summary: 'Draft a plan for a goal. Its steps may depend on each other, but not in a cycle.',
    ...creates(PlanWithSteps, { goalId, title, description: Type.Optional(description), steps }),
    example: {
      id: 'plan-1',
      goalId: 'fix-login',
      title: 'Renew the cookie',
      steps: [{ key: 'ask', title: 'Ask the team' }],
    },
  })),
  'plan/create-revision': methodDefinition(() => ({
    summary:
      'Supersede a plan with a new draft. Given steps replace the old ones, keeping their capabilities by key.',
    ...creates(PlanWithSteps, {
      parentPlanId: Id('The plan to revise.'),
      title: Type.Optional(title),
      description: Type.Optional(description),
      steps: Type.Optional(steps),
    }),
    errors: ['not_found', 'conflict', 'invalid_state'],
    example: { id: 'plan-2', parentPlanId: 'plan-1', title: 'Renew the cookie for good' },
  })),
  'plan/read': methodDefinition(() => ({
    summary: 'Read a plan with its steps.',
    remoteScope: 'observe',
    ...reads(PlanWithSteps, { id: planId }),
    example: { id: 'plan-2' },
  })),
  'plan/list': methodDefinition(() => ({
    summary: 'List plans.',
    remoteScope: 'observe',
    ...lists(Plan, { goalId: Type.Optional(goalId), status: Type.Optional(status) }),
    example: { goalId: 'fix-login' },
  })),
  'plan/compare': methodDefinition(() => ({
    summary: 'Say how a revision differs from its parent.',
    effect: 'read',
    params: Type.Object({ id: Id('The revision’s id.') }),
    result: PlanComparison,
    errors: ['not_found', 'invalid_state'],
    example: { id: 'plan-2' },
  })),
  'plan/set-status': methodDefinition(() => ({
    summary: 'Withdraw, complete or cancel a plan.',
    ...changes(PlanWithSteps, { id: planId, status }),
    example: { id: 'plan-2', status: 'completed' },
  })),
  'plan-step/create': methodDefinition(() => ({
    summary: 'Add a step to a plan that is not approved yet.',
    ...creates(PlanStep, { planId, ...stepFields }),
    errors: ['not_found', 'conflict', 'invalid_state'],
    example: { id: 'step-2', planId: 'plan-2', key: 'renew', title: 'Write a new cookie' },
  })),
  'plan-step/set-capability-reference': methodDefinition(() => ({
    summary: 'Say which capability carries a step out. This runs nothing.',
    ...changes(PlanStep, { id: stepId, capability, input: Type.Optional(input) }),
    example: { id: 'step-2', capability: 'fs/write', input: { path: 'cookie.txt', text: 'fresh' } },
  })),
  'plan-step/read': methodDefinition(() => ({
    summary: 'Read one step.',
    remoteScope: 'observe',
    ...reads(PlanStep, { id: stepId }),
    example: { id: 'step-2' },
  })),
  'plan-step/list': methodDefinition(() => ({
    summary: 'List a plan’s steps.',
    remoteScope: 'observe',
    ...lists(PlanStep, { planId, status: Type.Optional(stepStatus) }),
    example: { planId: 'plan-2' },
  })),
  'plan-step/set-status': methodDefinition(() => ({
    summary: 'Report a step that a person carries out, or decide one whose process died.',
    ...changes(PlanStep, { id: stepId, status: stepStatus }),
    example: { id: 'step-2', status: 'succeeded' },
  })),
};
export type PlanMethods = MethodsOf<typeof planMethods>;
