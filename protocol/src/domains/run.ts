import * as Type from 'typebox';
import {
  AnyJson,
  changingRecordFields,
  Count,
  Flag,
  FreeForm,
  Id,
  Key,
  Name,
  Nullable,
  OneOf,
  recordFields,
} from '../fields.ts';
import { defaultLimits } from '../limits.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { logFields, LogPageOf } from '../paging.ts';
import { changes, creates, lists, reads } from '../shapes.ts';
import { goalId } from './goal.ts';
import { planId, PlanStep, stepKey } from './plan.ts';
import { Policy, Reason, reasonFields } from './policy.ts';
import { endedAt, Trust } from './turn.ts';

const runId = Id('The run’s id.');
const status = OneOf(
  ['queued', 'running', 'waiting', 'succeeded', 'failed', 'cancelled'],
  'The last three are final.',
);

const Blocker = Type.Object(
  { ...reasonFields, stepKey: Nullable(stepKey), approvalId: Nullable(Id('The approval to decide.')) },
  { title: 'Hold' },
);
export type Blocker = Type.Static<typeof Blocker>;

export const Run = Type.Object(
  {
    id: runId,
    status,
    planId,
    goalId,
    trust: Trust,
    error: Nullable(Reason),
    waitingFor: Type.Array(Blocker, { description: 'Why the latest execution stopped short.' }),
    policy: Nullable(Policy),
    endedAt,
    ...changingRecordFields,
  },
  { title: 'Run' },
);
export type Run = Type.Static<typeof Run>;

const { id, key, status: stepStatus, capability } = PlanStep.properties;
const RunWithSteps = Type.Object(
  { ...Run.properties, steps: Type.Array(Type.Object({ key, status: stepStatus, capability, id })) },
  { title: 'RunWithSteps' },
);
export type RunWithSteps = Type.Static<typeof RunWithSteps>;

const tier = OneOf(
  ['critical', 'progress'],
  'Critical events tell the run’s story. Progress may be skipped.',
);
const eventKind = Key('What happened.');
const payload = FreeForm('The event’s content.');

export const RunEvent = Type.Object(
  {
    runId,
    seq: Count('Its place in the run’s log.', { minimum: 1 }),
    tier,
    kind: eventKind,
    payload,
    goalId,
    createdAt: recordFields.createdAt,
  },
  { title: 'RunEvent' },
);
export type RunEvent = Type.Static<typeof RunEvent>;

const workflowRunId = Id('The workflow run’s id.');
const evidenceKind = OneOf(['observation', 'validation', 'dry-run', 'output'], 'What it shows.');
const summary = Name('One line about it.');
const data = AnyJson('The evidence itself.');

export const Evidence = Type.Object(
  {
    id: Id('The evidence’s id.'),
    kind: evidenceKind,
    stepKey: Nullable(Key('The step that it is from.')),
    summary,
    data,
    runId: Nullable(runId),
    workflowRunId: Nullable(workflowRunId),
    goalId: Nullable(goalId),
    ...recordFields,
  },
  { title: 'Evidence' },
);
export type Evidence = Type.Static<typeof Evidence>;

const owner = {
  goalId: Type.Optional(goalId),
  runId: Type.Optional(runId),
  workflowRunId: Type.Optional(workflowRunId),
};
const execution = {
  effect: 'execute',
  result: RunWithSteps,
  errors: ['not_found', 'invalid_state', 'blocked'],
  example: { id: 'run-1' },
} as const;

export const runMethods = {
  'run/create': methodDefinition(() => ({
    summary: 'Queue a run of a plan. It keeps this process’s posture and policy, if they were set.',
    ...creates(RunWithSteps, { planId, trust: Type.Optional(Trust) }),
    example: { id: 'run-1', planId: 'plan-2' },
  })),
  'run/check-eligibility': methodDefinition(() => ({
    summary: 'Give every reason why a run cannot execute.',
    effect: 'read',
    params: Type.Object({ id: runId }),
    result: Type.Object({ eligible: Flag('Whether there is none.'), reasons: Type.Array(Reason) }),
    errors: ['not_found'],
    example: { id: 'run-1' },
  })),
  'run/execute-safe': methodDefinition(() => ({
    ...execution,
    summary: 'Run the read-only steps, dry-run those that can be, and stop at the rest.',
    params: Type.Object({ id: runId }),
  })),
  'run/execute': methodDefinition(() => ({
    ...execution,
    summary: 'Run the steps for real, under the policy, until none is ready. Call it again to go on.',
    params: Type.Object({
      id: runId,
      waitMs: Type.Optional(
        Count('Wait this long for each approval or step that holds it up, instead of returning.', {
          maximum: defaultLimits.maxWaitMs,
        }),
      ),
    }),
  })),
  'run/read': methodDefinition(() => ({
    summary: 'Read a run with its steps.',
    remoteScope: 'observe',
    ...reads(RunWithSteps, { id: runId }),
    example: { id: 'run-1' },
  })),
  'run/list': methodDefinition(() => ({
    summary: 'List runs.',
    remoteScope: 'observe',
    ...lists(Run, {
      goalId: Type.Optional(goalId),
      planId: Type.Optional(planId),
      status: Type.Optional(status),
    }),
    example: { planId: 'plan-2' },
  })),
  'run/cancel': methodDefinition(() => ({
    summary: 'End a run, with its pending approvals and its running step, whichever process executes it.',
    ...changes(RunWithSteps, { id: runId }),
    example: { id: 'run-1' },
  })),
  'run-event/create': methodDefinition(() => ({
    summary: 'Add an event of your own to a run’s log.',
    effect: 'write',
    params: Type.Object({ runId, tier, kind: eventKind, payload: Type.Optional(payload) }),
    result: RunEvent,
    errors: ['not_found'],
    example: { runId: 'run-1', tier: 'progress', kind: 'tests-passed', payload: { count: 12 } },
  })),
  'run-event/list': methodDefinition(() => ({
    summary: 'Read a run’s log, or wait for its next event.',
    effect: 'read',
    remoteScope: 'observe',
    params: Type.Object({ runId, tier: Type.Optional(tier), ...logFields }),
    result: LogPageOf(RunEvent),
    errors: ['not_found'],
    example: { runId: 'run-1', tier: 'critical' },
  })),
  'evidence/create': methodDefinition(() => ({
    summary: 'Keep evidence with exactly one of a goal, a run and a workflow run.',
    ...creates(Evidence, { ...owner, kind: evidenceKind, summary, data: Type.Optional(data) }),
    example: { runId: 'run-1', kind: 'validation', summary: 'The login test passes.' },
  })),
  'evidence/list': methodDefinition(() => ({
    summary: 'List the evidence of a run or a workflow run, or of a goal with all its runs.',
    ...lists(Evidence, { ...owner, kind: Type.Optional(evidenceKind) }),
    example: { runId: 'run-1' },
  })),
};
export type RunMethods = MethodsOf<typeof runMethods>;
