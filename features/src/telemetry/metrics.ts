/** Each metric once: what it means, how it is worked out, and what follows when it is poor. */
import type { Analysis, JsonObject, Metric } from '#protocol';
import type { Counter } from './observations.ts';

export type Counts = (counter: Counter) => number;
type Cataloged = Analysis['catalog'][number];

interface Definition extends Pick<Cataloged, 'key' | 'title' | 'description' | 'unit'> {
  readonly measure: (n: Counts) => Metric;
  /** It can be told for each tool. */
  readonly ofTools?: true;
  readonly judged?: {
    readonly minimumSample: number;
    readonly better: 'higher' | 'lower';
    readonly threshold: number;
    readonly advice: string;
    readonly settings: JsonObject;
  };
}

const recorded = (value: number, sampleSize: number): Metric => ({ state: 'recorded', value, sampleSize });
export const missing = (state: Exclude<Metric['state'], 'recorded'>): Metric => ({
  state,
  value: null,
  sampleSize: 0,
});

/** A count of 0 is a finding only where the source shows that it writes such things down. */
const counted = (value: number, sampleSize: number, shown = sampleSize > 0): Metric =>
  shown ? recorded(value, sampleSize) : missing('not-recorded');

/** With no sample, either there was nothing to judge, or there was and nobody wrote down how it went. */
const rate = (part: number, whole: number, occurred: boolean): Metric =>
  whole > 0 ? recorded(Math.min(1, part / whole), whole) : missing(occurred ? 'not-recorded' : 'unavailable');

const judgedTools = (n: Counts): number => n('toolsOk') + n('toolsFailed');
const refusedTools = (n: Counts): number => n('toolsRejected') + n('toolsCancelled');
export const unsettledTools = (n: Counts): number =>
  Math.max(0, n('toolCalls') - judgedTools(n) - refusedTools(n));
const hasEvents = (n: Counts): boolean => n('activity') + n('toolCalls') + judgedTools(n) > 0;

export const METRICS: readonly Definition[] = [
  {
    key: 'prompts',
    title: 'Prompts',
    description: 'Turns that a person began, and messages by which a person steered one.',
    unit: 'count',
    measure: (n) => counted(n('prompts'), n('turns') + n('steerings')),
  },
  {
    key: 'toolCalls',
    title: 'Tool calls',
    description: 'Calls of tools, in lanes too.',
    unit: 'count',
    ofTools: true,
    measure: (n) => counted(n('toolCalls'), n('toolCalls'), hasEvents(n)),
  },
  {
    key: 'toolFailures',
    title: 'Tool failures',
    description: 'Tool calls that ended in an error. A refusal or a cancel is none.',
    unit: 'count',
    ofTools: true,
    measure: (n) =>
      counted(
        n('toolsFailed'),
        judgedTools(n),
        judgedTools(n) > 0 || (hasEvents(n) && unsettledTools(n) === 0),
      ),
  },
  {
    key: 'modelCalls',
    title: 'Model calls',
    description: 'Calls of models, in lanes too.',
    unit: 'count',
    measure: (n) => counted(n('modelCalls'), n('modelCalls')),
  },
  {
    key: 'inputTokens',
    title: 'Input tokens',
    description: 'Of the calls that record them, cached ones included.',
    unit: 'tokens',
    measure: (n) => counted(n('inputTokens'), n('callsWithInput')),
  },
  {
    key: 'outputTokens',
    title: 'Output tokens',
    description: 'Of the calls that record them. For Claude Code before 2.1.150 this is a lower bound.',
    unit: 'tokens',
    measure: (n) => counted(n('outputTokens'), n('callsWithOutput')),
  },
  {
    key: 'childLanes',
    title: 'Sub-agents',
    description: 'Child lanes.',
    unit: 'count',
    measure: (n) => counted(n('lanes'), n('lanes'), n('lanes') > 0 || hasEvents(n)),
  },
  {
    key: 'toolSuccessRate',
    title: 'Tool success',
    description: 'Of the tool calls that ended well or in an error, those that ended well.',
    unit: 'rate',
    ofTools: true,
    measure: (n) =>
      rate(n('toolsOk'), judgedTools(n), unsettledTools(n) > 0 || !(hasEvents(n) || refusedTools(n) > 0)),
    judged: {
      minimumSample: 20,
      better: 'higher',
      threshold: 0.85,
      advice: 'Look at the tools that fail most, and check their inputs before calling them.',
      settings: { validateToolInputs: true },
    },
  },
  {
    key: 'childLaneFailureRate',
    title: 'Sub-agent failures',
    description: 'Of the lanes that completed or failed, those that failed.',
    unit: 'rate',
    measure: (n) => rate(n('lanesFailed'), n('lanesFailed') + n('lanesCompleted'), n('lanes') > 0),
    judged: {
      minimumSample: 10,
      better: 'lower',
      threshold: 0.2,
      advice: 'Give sub-agents smaller tasks, with what they need to know.',
      settings: { delegation: 'narrow' },
    },
  },
  {
    key: 'routingFallbackRate',
    title: 'Model fallbacks',
    description: 'Of the model calls for which it can be told, those that another model answered.',
    unit: 'rate',
    // Claude Code notes only fallbacks, and only in some versions. One that it has noted shows that it would.
    measure: (n) =>
      rate(n('fallbacks'), n('callsCompared') + (n('fallbacks') > 0 ? n('callsOfClaudeCode') : 0), true),
    judged: {
      minimumSample: 20,
      better: 'lower',
      threshold: 0.1,
      advice: 'Ask for the model that usually ends up answering, or find out why the first does not.',
      settings: { reviewPrimaryModel: true },
    },
  },
  {
    key: 'clarificationRate',
    title: 'Stepping in',
    description: 'Turns in which a person was asked, refused a call, steered or interrupted.',
    unit: 'rate',
    measure: (n) =>
      rate(
        n('turnsWithFriction'),
        hasEvents(n) || n('turnsWithFriction') > 0 ? n('turns') : 0,
        n('turns') > 0,
      ),
    judged: {
      minimumSample: 10,
      better: 'lower',
      threshold: 0.3,
      advice: 'Agree on a plan before the work starts.',
      settings: { planFirst: true },
    },
  },
  {
    key: 'validationEvidenceCoverage',
    title: 'Validated turns',
    description:
      'Of the completed turns of goals that keep evidence, those with a validation before the next turn.',
    unit: 'rate',
    measure: (n) => rate(n('turnsValidated'), n('turnsToValidate'), n('turns') > 0),
    judged: {
      minimumSample: 10,
      better: 'higher',
      threshold: 0.5,
      advice: 'Run a check before a turn ends, and keep its result as evidence.',
      settings: { requireValidation: true },
    },
  },
  {
    key: 'measurementCoverage',
    title: 'Measured',
    description: 'Of the tool calls, model calls and ended turns, those whose outcome or usage is known.',
    unit: 'rate',
    measure(n) {
      const all = n('toolCalls') + n('modelCalls') + n('turnsEnded');
      return rate(
        all - unsettledTools(n) - (n('modelCalls') - n('callsWithInput')) - n('turnsIncomplete'),
        all,
        false,
      );
    },
    judged: {
      minimumSample: 20,
      better: 'higher',
      threshold: 0.8,
      advice: 'Record the outcome of each tool call and the usage of each model call.',
      settings: { recordOutcomes: true },
    },
  },
];

export function catalog(): Cataloged[] {
  return METRICS.map(({ key, title, description, unit, judged }) => {
    return {
      key,
      title,
      description,
      unit,
      minimumSample: judged?.minimumSample ?? 1,
      mayInfluenceBehavior: judged !== undefined,
    };
  });
}

export function measure(n: Counts, ofTool = false): Analysis['metrics'] {
  return Object.fromEntries(
    METRICS.map((metric) => [
      metric.key,
      ofTool && !metric.ofTools ? missing('unavailable') : metric.measure(n),
    ]),
  );
}
