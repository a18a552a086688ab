import * as Type from 'typebox';
import { Count, FreeForm, Key, Name, Nullable, OneOf, recordFields, Text, Timestamp } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { logFields, LogPageOf } from '../paging.ts';
import { laneId } from './child-lane.ts';
import { goalId } from './goal.ts';
import { onlyOfTurn, turnId } from './turn.ts';

/** The kinds that only the runtime appends. They hold ids and states, never text. */
const runtimeKinds = [
  'goal-status',
  'turn-status',
  'lane-status',
  'routing-recorded',
  'artifact-created',
  'evidence-recorded',
  'question-asked',
  'approval-status',
] as const;
export type RuntimeEventKind = (typeof runtimeKinds)[number];

const callId = Name('Pairs a tool call with its result.');

/** Each may carry more fields than these. */
const checkedPayloads = {
  message: Type.Object({ role: Name('Who spoke, such as user or assistant.'), text: Text('What was said.') }),
  reasoning: Type.Object({ text: Text('What the model thought.') }),
  'tool-call': Type.Object({
    callId,
    name: Name('The tool’s name.'),
    input: Type.Optional(Type.Unknown({ description: 'The tool’s arguments.' })),
  }),
  'tool-result': Type.Object({
    callId,
    outcome: OneOf(['ok', 'error', 'rejected', 'cancelled', 'unknown'], 'How the call ended.'),
    output: Type.Optional(Type.Unknown({ description: 'What the tool returned.' })),
    exitCode: Type.Optional(Nullable(Type.Integer({ description: 'The exit code of a program.' }))),
  }),
};

const callerKinds = [...Object.keys(checkedPayloads), 'compaction', 'error', 'steering', 'unknown'];
export const builtInEventKinds: readonly string[] = [...callerKinds, ...runtimeKinds];
const kindsInWords = `${callerKinds.join(', ')}, or a kind of your own with a dot, such as acme.checkpoint`;

const payload = FreeForm('The event’s content.');
const occurredAt = Timestamp('When it happened at the source.');
const sourceKey = Key('The source’s own key. An event whose key the goal already has is skipped.');

const NewSessionEvent = Type.Object(
  {
    kind: Type.String({
      description: `One of ${kindsInWords}.`,
      maxLength: 128,
      pattern: `^(${callerKinds.join('|')}|[A-Za-z0-9_-]+(\\.[A-Za-z0-9_:/-]+)+)$`,
      $comment: `must be one of ${kindsInWords}`,
    }),
    payload: Type.Optional(payload),
    turnId: Type.Optional(turnId),
    laneId: Type.Optional(laneId),
    occurredAt: Type.Optional(occurredAt),
    sourceKey: Type.Optional(sourceKey),
  },
  {
    title: 'NewSessionEvent',
    allOf: Object.entries(checkedPayloads).map(([kind, schema]) => ({
      if: { properties: { kind: { const: kind } }, required: ['kind'] },
      // oxlint-disable-next-line unicorn/no-thenable -- a JSON Schema keyword
      then: { properties: { payload: schema }, required: ['payload'] },
    })),
  },
);
export type NewSessionEvent = Type.Static<typeof NewSessionEvent>;

export const SessionEvent = Type.Object(
  {
    goalId,
    seq: Count('The event’s place in the goal’s log, counted from 1 without gaps.', { minimum: 1 }),
    kind: Text('What happened.'),
    payload,
    turnId: Nullable(turnId),
    laneId: Nullable(laneId),
    sourceKey: Nullable(sourceKey),
    occurredAt: Nullable(occurredAt),
    createdAt: recordFields.createdAt,
  },
  { title: 'SessionEvent' },
);
export type SessionEvent = Type.Static<typeof SessionEvent>;

export const sessionEventMethods = {
  'session-event/append': methodDefinition(() => ({
    summary: 'Append events to a goal’s log, all or none.',
    effect: 'write',
    params: Type.Object({
      goalId,
      events: Type.Array(NewSessionEvent, { description: 'The events, in order.' }),
    }),
    result: Type.Object({
      appended: Count('How many events were stored.'),
      duplicates: Count('How many were skipped for their sourceKey.'),
      lastSeq: Count('The seq of the log’s last event.'),
    }),
    errors: ['not_found'],
    example: {
      goalId: 'fix-login',
      events: [{ kind: 'message', payload: { role: 'assistant', text: 'Looking now.' } }],
    },
  })),
  'session-event/list': methodDefinition(() => ({
    summary: 'Read a goal’s log, or wait for its next event.',
    effect: 'read',
    remoteScope: 'remote-read-continuity',
    params: Type.Object({
      goalId,
      turnId: onlyOfTurn,
      kinds: Type.Optional(
        Type.Array(Key('A kind.'), { description: 'Only events of these kinds.', minItems: 1, maxItems: 64 }),
      ),
      ...logFields,
    }),
    result: LogPageOf(SessionEvent),
    errors: ['not_found', 'cancelled'],
    example: { goalId: 'fix-login', kinds: ['message', 'tool-call'] },
  })),
};
export type SessionEventMethods = MethodsOf<typeof sessionEventMethods>;
