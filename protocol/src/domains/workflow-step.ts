import * as Type from 'typebox';
import { AnyJson, Count, Flag, FreeForm, Id, Key, Nullable, OneOf, Text, Timestamp } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { ExecutionApproval } from './approval.ts';
import { Reason } from './policy.ts';
import { Trust } from './turn.ts';
import { workflowStepKey as stepKey } from './workflow-definition.ts';
import {
  leaseMs,
  leaseRange,
  WaitMs,
  WorkflowRun,
  WorkflowStep,
  workflowRunId as id,
} from './workflow-run.ts';

export const claimToken = Id('Proves that a report comes from the step’s current holder.');
const leaseExpiresAt = Timestamp('When the step stops being its holder’s, unless it is renewed.');
const output = Type.Optional(AnyJson('What later steps refer to as /steps/KEY/output.'));
const runStatus = WorkflowRun.properties.status;

export const Claim = Type.Object(
  {
    workflowRunId: id,
    stepKey,
    attempt: Count('1 for the first claim of this step.', { minimum: 1 }),
    claimToken,
    input: AnyJson('The step’s input, filled in.'),
    leaseExpiresAt,
  },
  { title: 'Claim' },
);
export type Claim = Type.Static<typeof Claim>;

const ChangedStep = Type.Object(
  { workflowRunId: id, ...WorkflowStep.properties, leaseExpiresAt: Nullable(leaseExpiresAt), runStatus },
  { title: 'ChangedStep' },
);
export type ChangedStep = Type.Static<typeof ChangedStep>;

export const Delivery = Type.Object(
  {
    workflowRunId: id,
    consumedBy: Nullable(Key('The step that it finished. Null if it was kept.')),
    expected: Flag('Whether any step of the definition waits for its type. If not, check the spelling.'),
    runStatus,
  },
  { title: 'Delivery' },
);

const onStep = { effect: 'write', result: ChangedStep, errors: ['not_found', 'invalid_state'] } as const;

export const workflowStepMethods = {
  'workflow-run/ready-set': methodDefinition(() => ({
    summary: 'Name the steps that can start now, in the order of the definition.',
    effect: 'read',
    params: Type.Object({ id }),
    result: Type.Object({ stepKeys: Type.Array(stepKey) }),
    errors: ['not_found'],
    example: { id: 'v1' },
  })),
  'workflow-run/step-readiness': methodDefinition(() => ({
    summary: 'Give every reason why a step cannot start now.',
    effect: 'read',
    params: Type.Object({ id, stepKey }),
    result: Type.Object({ ready: Flag('Whether there is none.'), reasons: Type.Array(Reason) }),
    errors: ['not_found'],
    example: { id: 'v1', stepKey: 'publish' },
  })),
  'workflow-run/claim-step': methodDefinition(() => ({
    summary: 'Take a lease on an external step that is ready. The claim is null if there is none.',
    effect: 'write',
    params: Type.Object({
      id: Type.Optional(Id('Only from this workflow run.')),
      workerId: Key('Who takes it, for the log.'),
      stepKey: Type.Optional(Key('Only this step of that run.')),
      queue: Type.Optional(Key('Only from this queue.')),
      leaseMs,
      waitMs: WaitMs('When no step is ready, wait this long for one.'),
    }),
    result: Type.Object({ claim: Nullable(Claim) }),
    errors: ['not_found', 'invalid_state'],
    example: { workerId: 'ci-1', queue: 'ci' },
  })),
  'workflow-run/set-step-status': methodDefinition(() => ({
    ...onStep,
    summary: 'Report on a claimed step, or renew its lease.',
    params: Type.Object({
      id,
      stepKey,
      claimToken,
      status: OneOf(['running', 'succeeded', 'failed'], '"running" renews the lease.'),
      output,
      error: Type.Optional(
        Type.Union([Text('A message.'), FreeForm('An object with a message, and perhaps a kind.')], {
          description:
            'Why it failed: a message, or {"kind":…,"message":…}. With "retriable": false in it, no retry follows.',
        }),
      ),
      leaseMs: Type.Optional(Count('A new length for the lease. Left out, it is the claim’s.', leaseRange)),
    }),
    errors: ['not_found', 'invalid_state', 'stale_claim'],
    example: { id: 'v1', stepKey: 'test', claimToken: 'from-the-claim', status: 'succeeded' },
  })),
  'workflow-run/complete-human-gate': methodDefinition(() => ({
    ...onStep,
    summary: 'Approve a gate, or reject it and so fail its step.',
    params: Type.Object({ id, stepKey, decision: OneOf(['approve', 'reject'], 'The decision.'), output }),
    example: { id: 'v1', stepKey: 'sign-off', decision: 'approve' },
  })),
  'workflow-run/request-step-approval': methodDefinition(() => ({
    ...onStep,
    summary: 'Return the approval that a step waits for, and ask for it first if the policy wants one.',
    params: Type.Object({ id, stepKey }),
    result: ExecutionApproval,
    example: { id: 'v1', stepKey: 'publish' },
  })),
  'workflow-run/resume-step-after-approval': methodDefinition(() => ({
    ...onStep,
    summary: 'Return a step once its approval has been decided. The decision itself has moved it on.',
    params: Type.Object({ id, stepKey }),
    example: { id: 'v1', stepKey: 'publish' },
  })),
  'workflow-run/wake-wait-timer': methodDefinition(() => ({
    ...onStep,
    summary: 'Finish a timer that is due.',
    params: Type.Object({ id, stepKey }),
    example: { id: 'v1', stepKey: 'window' },
  })),
  'workflow-run/deliver-wait-event': methodDefinition(() => ({
    ...onStep,
    summary: 'Hand an event to the first step that waits for it, or keep it until one does.',
    params: Type.Object({
      id,
      event: Type.Object(
        { type: Key('What kind of event it is.'), payload: Type.Optional(AnyJson('Its content.')) },
        { description: 'The envelope, which becomes the step’s output.' },
      ),
      stepKey: Type.Optional(Key('Only this step may consume it.')),
      trust: Type.Optional(Trust),
    }),
    result: Delivery,
    errors: ['not_found', 'invalid_state', 'blocked'],
    example: { id: 'v1', event: { type: 'deployed', payload: { region: 'eu' } } },
  })),
};
export type WorkflowStepMethods = MethodsOf<typeof workflowStepMethods>;
