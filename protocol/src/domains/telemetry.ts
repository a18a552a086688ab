import * as Type from 'typebox';
import { Count, Flag, Id, Nullable, OneOf, Text, Timestamp } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { listFields, PageOf } from '../paging.ts';
import { goalId, HistorySource } from './goal.ts';
import { NewProposal } from './harness-profile.ts';
import { Usage } from './model-routing.ts';
import { onlyOfTurn } from './turn.ts';

const optionalText = (description: string): Type.TOptional<Type.TString> => Type.Optional(Text(description));

function MapOf<Value extends Type.TSchema>(
  value: Value,
  description: string,
): Type.TUnsafe<Record<string, Type.Static<Value>>> {
  return Type.Unsafe({ type: 'object', description, additionalProperties: value });
}

/** The whole list of what may leave. A field that is not known, or does not apply, is left out. */
export const TelemetryRecord = Type.Object(
  {
    type: OneOf(
      ['goal', 'lane', 'routing', 'evidence', 'turn', 'event', 'artifact'],
      'They come in this order.',
    ),
    goalId,
    id: Type.Optional(Id('The record’s id. Of an event, that of the model call which it announces.')),
    seq: Type.Optional(Count('An event’s place in its goal’s log.')),
    at: Timestamp('When it began or happened.'),
    endedAt: Type.Optional(Timestamp('When a turn or lane ended.')),
    turnId: Type.Optional(Id('Its turn, or its lane’s.')),
    laneId: Type.Optional(Id('Its lane. For a lane, the one that spawned it.')),
    source: Type.Optional(HistorySource),
    status: optionalText('Of a goal, turn or lane, or what a status event reports.'),
    trigger: optionalText('What began a turn.'),
    kind: optionalText('Of an event, evidence or artifact. One that Holon does not know is "custom".'),
    role: optionalText('Who spoke. One that Holon does not know is "custom".'),
    call: optionalText('A hash that pairs a tool call with its result.'),
    tool: optionalText('The tool’s name, if it looks like one.'),
    outcome: optionalText('How a tool call ended.'),
    exitCode: Type.Optional(Type.Integer({ description: 'Of a tool’s program.' })),
    provider: optionalText('Who served a model call, if it looks like a name.'),
    requestedModel: optionalText('Likewise.'),
    servedModel: optionalText('Likewise.'),
    fallback: Type.Optional(Flag('Whether another model answered than was asked for.')),
    latencyMs: Type.Optional(Type.Number({ description: 'How long a model call took.' })),
    usage: Type.Optional(Usage),
    replayed: Type.Optional(Flag('A fork copied this model call from another goal.')),
    possiblyInherited: Type.Optional(
      Flag('This model call may be a copy from a parent that was not imported.'),
    ),
    redacted: MapOf(Count('Its length.'), 'The fields that were withheld, each with its length.'),
  },
  { title: 'TelemetryRecord' },
);
export type TelemetryRecord = Type.Static<typeof TelemetryRecord>;

const metricKey = Text('The metric’s key.');
const measured = {
  state: OneOf(
    ['recorded', 'not-recorded', 'unavailable', 'redacted'],
    'Measured; not written down by the source; with nothing to measure; or withheld by the export.',
  ),
  value: Nullable(Type.Number({ description: 'Null unless it is recorded. A rate is from 0 to 1.' })),
  sampleSize: Count('How many records it rests on.'),
};
export const Metric = Type.Object(measured, { title: 'Metric' });
export type Metric = Type.Static<typeof Metric>;
const metrics = MapOf(Metric, 'By the keys of the catalog.');

const CatalogedMetric = Type.Object(
  {
    key: metricKey,
    title: Text('Its name for a person.'),
    description: Text('What it counts.'),
    unit: OneOf(['count', 'tokens', 'rate'], 'Of its value.'),
    minimumSample: Count('Below this it gets no rating and no proposal.'),
    mayInfluenceBehavior: Flag('Whether it can lead to a proposal.'),
  },
  { title: 'CatalogedMetric' },
);

export const Analysis = Type.Object(
  {
    goals: Count('How many goals have something in the scope.'),
    catalog: Type.Array(CatalogedMetric),
    metrics,
    groups: Type.Array(
      Type.Object({ key: Text('A model, a tool, or the Monday of a week in UTC.'), metrics }),
      {
        description: 'Empty without groupBy.',
      },
    ),
    scorecard: Type.Object(
      {
        score: Nullable(
          Count(
            'The mean of the rated entries but measurementCoverage, from 0 to 100, each taken so that higher is better.',
          ),
        ),
        entries: Type.Array(
          Type.Object({
            key: metricKey,
            ...measured,
            better: OneOf(['higher', 'lower'], 'Which way is good.'),
            threshold: Type.Number({ description: 'Where good ends.' }),
            rating: OneOf(['good', 'poor', 'too-few', 'unknown'], 'Only the first two count.'),
          }),
        ),
      },
      { title: 'Scorecard' },
    ),
    clusters: Type.Array(
      Type.Object(
        {
          kind: OneOf(['coverage-gap', 'failure', 'friction'], 'What sort of pattern it is.'),
          key: Text('The pattern, for a program.'),
          tool: Nullable(Text('The tool that it concerns.')),
          count: Count('How often it occurs.'),
          summary: Text('The same for a person.'),
        },
        { title: 'Cluster' },
      ),
    ),
    proposals: Type.Array(NewProposal, { description: 'Drafts. Nothing is stored or activated.' }),
  },
  { title: 'Analysis' },
);
export type Analysis = Type.Static<typeof Analysis>;

export const telemetryMethods = {
  'telemetry/export': methodDefinition(() => ({
    summary: 'Give a goal’s records with all their text withheld.',
    effect: 'read',
    params: Type.Object({ goalId, turnId: onlyOfTurn, limit: listFields.limit, cursor: listFields.cursor }),
    result: PageOf(TelemetryRecord),
    errors: ['not_found'],
    example: { goalId: 'fix-login' },
  })),
  'telemetry/analyze': methodDefinition(() => ({
    summary: 'Score a turn, a goal or all goals, from their export alone.',
    effect: 'read',
    params: Type.Object({
      goalId: Type.Optional(Id('Only this goal.')),
      turnId: Type.Optional(Id('Only this turn, with its lanes.')),
      since: Type.Optional(Timestamp('Only what happened from this time on.')),
      until: Type.Optional(Timestamp('Only what happened before this time.')),
      groupBy: Type.Optional(OneOf(['model', 'tool', 'week'], 'Also give the metrics of each of these.')),
    }),
    result: Analysis,
    errors: ['not_found'],
    example: { goalId: 'fix-login', groupBy: 'tool' },
  })),
};
export type TelemetryMethods = MethodsOf<typeof telemetryMethods>;
