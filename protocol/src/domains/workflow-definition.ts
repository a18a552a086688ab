import * as Type from 'typebox';
import { AnyJson, Count, Flag, Id, Key, OneOf, recordFields, Text, Timestamp } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { creates, lists, reads } from '../shapes.ts';
import { bindingId } from './bridge.ts';
import { targetId } from './target.ts';

export const MAX_WORKFLOW_STEPS = 1000;
const TEN_YEARS_MS = 3660 * 24 * 60 * 60 * 1000;

export const definitionId = Id('The definition’s id.');
export const workflowName = Key('What the workflow is called. Several definitions may share a name.');
export const workflowStepKey = Id('The step’s name within its workflow.');
export const StepKind = OneOf(
  ['capability', 'external', 'human-gate', 'wait-timer', 'wait-for-event'],
  'Who finishes the step: the runtime, a worker, a person, the clock or an event.',
);
export type StepKind = Type.Static<typeof StepKind>;

function Duration(description: string, minimum = 0): Type.TOptional<Type.TInteger> {
  return Type.Optional(Count(description, { minimum, maximum: TEN_YEARS_MS }));
}

/** One object for all kinds, so that a fault is reported against one field and not against five shapes. */
export const StepDefinition = Type.Object(
  {
    key: workflowStepKey,
    kind: StepKind,
    dependsOn: Type.Optional(
      Type.Array(workflowStepKey, {
        description: 'The keys of the steps that come first.',
        maxItems: MAX_WORKFLOW_STEPS,
      }),
    ),
    capability: Type.Optional(Key('capability: the key of the capability to run.')),
    queue: Type.Optional(Key('external: the queue that workers claim it from. Default: "default".')),
    input: Type.Optional(
      AnyJson(
        'capability, external: {"$from":"/input/…"} and {"$from":"/steps/KEY/output/…"} are filled in.',
      ),
    ),
    idempotent: Type.Optional(Flag('external: it may run again by itself after its worker has died.')),
    requiresApproval: Type.Optional(Flag('capability, external: a person has to approve it first.')),
    retry: Type.Optional(
      Type.Object(
        {
          maxAttempts: Count('How many attempts may fail.', { minimum: 1, maximum: 1000 }),
          backoffMs: Duration('The pause after the first failure, which then doubles. Default: 1000.'),
        },
        { title: 'Retry', description: 'capability, external: the default is one attempt.' },
      ),
    ),
    timeoutMs: Duration('capability: the limit for one attempt. wait-for-event: the limit for the wait.', 1),
    target: Type.Optional(
      Type.Object(
        { targetId, bindingId: Type.Optional(bindingId) },
        {
          title: 'StepTarget',
          description: 'capability: it waits for a surface map, and for the bridge if one is named.',
        },
      ),
    ),
    prompt: Type.Optional(
      Type.String({ description: 'human-gate: what the person is asked.', minLength: 1 }),
    ),
    durationMs: Duration('wait-timer: how long to wait once its dependencies are done.'),
    until: Type.Optional(Timestamp('wait-timer: the time to wait for, in place of durationMs.')),
    eventType: Type.Optional(Key('wait-for-event: the type to wait for. Left out, any event will do.')),
  },
  { title: 'StepDefinition' },
);
export type StepDefinition = Type.Static<typeof StepDefinition>;

const steps = Type.Array(StepDefinition, {
  description: 'Of the steps that are ready together, earlier ones go first.',
  minItems: 1,
  maxItems: MAX_WORKFLOW_STEPS,
});

export const WorkflowDefinition = Type.Object(
  {
    id: definitionId,
    name: workflowName,
    hash: Text('The SHA-256 of the name and the normalized steps, whatever their order.'),
    steps,
    ...recordFields,
  },
  { title: 'WorkflowDefinition' },
);
export type WorkflowDefinition = Type.Static<typeof WorkflowDefinition>;

export const workflowDefinitionMethods = {
  'workflow-definition/create': methodDefinition(() => ({
    summary: 'Check a workflow, fill in its defaults and store it. It never changes afterwards.',
    ...creates(WorkflowDefinition, { name: workflowName, steps }),
    errors: ['conflict'],
    example: {
      id: 'release',
      name: 'Release',
      steps: [
        { key: 'test', kind: 'external', queue: 'ci' },
        { key: 'sign-off', kind: 'human-gate', prompt: 'Ship it?' },
        { key: 'publish', kind: 'external', dependsOn: ['test', 'sign-off'], requiresApproval: true },
        { key: 'window', kind: 'wait-timer', until: '2026-01-31T09:30:00Z' },
        { key: 'live', kind: 'wait-for-event', eventType: 'deployed', dependsOn: ['publish', 'window'] },
      ],
    },
  })),
  'workflow-definition/read': methodDefinition(() => ({
    summary: 'Read a workflow’s definition.',
    ...reads(WorkflowDefinition, { id: definitionId }),
    example: { id: 'release' },
  })),
  'workflow-definition/list': methodDefinition(() => ({
    summary: 'List workflow definitions.',
    ...lists(WorkflowDefinition, { name: Type.Optional(workflowName) }),
    example: {},
  })),
};
export type WorkflowDefinitionMethods = MethodsOf<typeof workflowDefinitionMethods>;
