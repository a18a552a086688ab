import * as Type from 'typebox';
import {
  AnyJson,
  Count,
  creationFields,
  Id,
  Key,
  Nullable,
  OneOf,
  recordFields,
  Text,
  Timestamp,
} from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { changes, creates, lists } from '../shapes.ts';
import { goalId } from './goal.ts';
import { Policy } from './policy.ts';
import { definitionId, functionName, functionVersion } from './workflow-definition.ts';
import { workflowRunId } from './workflow-run.ts';
import { Delivery } from './workflow-step.ts';

const scheduleId = Id('The schedule’s id.');
const cron = Key('Five cron fields, or six with the seconds first.');
const timeZone = Key('An IANA name, such as Europe/Lisbon. Default: UTC.');
const input = AnyJson('The input of each run.');

export const Schedule = Type.Object(
  {
    id: scheduleId,
    definitionId,
    function: Nullable(functionName),
    version: Nullable(functionVersion),
    cron,
    timeZone,
    nextRunAt: Nullable(Timestamp('Its next tick. Null if it has no more.')),
    lastWorkflowRunId: Nullable(Id('The run that it started last.')),
    goalId: Nullable(goalId),
    root: Text('The folder that its steps work in.'),
    policy: Nullable(Policy),
    input,
    ...recordFields,
  },
  { title: 'Schedule' },
);
export type Schedule = Type.Static<typeof Schedule>;

const callbackId = Id('The callback’s id, which is no secret.');
const eventType = Key('The type of the event that a POST delivers.');

export const Callback = Type.Object(
  {
    id: callbackId,
    status: OneOf(['active', 'revoked'], 'An active one also ends when it expires, or its run does.'),
    workflowRunId,
    eventType,
    expiresAt: Nullable(Timestamp('When it stops working.')),
    ...recordFields,
  },
  { title: 'Callback' },
);
export type Callback = Type.Static<typeof Callback>;

export const triggerMethods = {
  'schedule/create': methodDefinition(() => ({
    summary: 'Have the host start a workflow on each tick, and once for all the ticks that it missed.',
    ...creates(Schedule, {
      definitionId: Type.Optional(definitionId),
      function: Type.Optional(functionName),
      version: Type.Optional(functionVersion),
      cron,
      timeZone: Type.Optional(timeZone),
      input: Type.Optional(input),
      goalId: Type.Optional(goalId),
    }),
    example: { id: 'nightly', definitionId: 'release', cron: '0 3 * * *', timeZone: 'Europe/Lisbon' },
  })),
  'schedule/list': methodDefinition(() => ({
    summary: 'List schedules.',
    ...lists(Schedule),
    example: {},
  })),
  'schedule/delete': methodDefinition(() => ({
    summary: 'End a schedule. The runs that it has started go on.',
    effect: 'write',
    params: Type.Object({ id: scheduleId }),
    result: Schedule,
    errors: ['not_found'],
    example: { id: 'nightly' },
  })),
  'callback/create': methodDefinition(() => ({
    summary: 'Make a secret URL on the host, a POST to which delivers an event to a workflow run.',
    effect: 'write',
    params: Type.Object({
      workflowRunId,
      eventType,
      expiresInMs: Type.Optional(
        Count('How long it works.', { minimum: 1, maximum: 366 * 24 * 60 * 60 * 1000 }),
      ),
      ...creationFields,
    }),
    result: Type.Object({
      ...Callback.properties,
      url: Nullable(Text('Given once and never stored, so a repeat under an operationId has null.')),
      token: Nullable(Text('The last part of that URL.')),
    }),
    errors: ['not_found', 'conflict', 'invalid_state'],
    example: { id: 'deploys', workflowRunId: 'v1', eventType: 'deployed' },
  })),
  'callback/list': methodDefinition(() => ({
    summary: 'List callbacks, without their secrets.',
    since: '0.2.0',
    ...lists(Callback, {
      workflowRunId: Type.Optional(workflowRunId),
      status: Type.Optional(Callback.properties.status),
    }),
    example: { workflowRunId: 'v1' },
  })),
  'callback/deliver': methodDefinition(() => ({
    summary: 'Do what a POST to a callback’s URL does: deliver its event, as untrusted-external.',
    ...changes(Delivery, {
      token: Key('The callback’s secret.'),
      payload: Type.Optional(AnyJson('The event’s content.')),
    }),
    example: { token: 'from-create', payload: { region: 'eu' } },
  })),
  'callback/revoke': methodDefinition(() => ({
    summary: 'End a callback.',
    effect: 'write',
    params: Type.Object({ id: callbackId }),
    result: Callback,
    errors: ['not_found'],
    example: { id: 'deploys' },
  })),
};
export type TriggerMethods = MethodsOf<typeof triggerMethods>;
