import { harmless, type Output, type Style } from '#contract-tools';
import type { Analysis, JsonObject, Metric } from '#protocol';
import { bar, table } from './table.ts';

const WHY_MISSING = {
  recorded: '',
  'not-recorded': 'not recorded',
  unavailable: 'nothing to measure',
  redacted: 'redacted',
};
const STYLES: Readonly<Record<string, Style>> = {
  good: 'green',
  poor: 'red',
  'too-few': 'yellow',
  unknown: 'dim',
};
const PATTERNS = {
  failure: 'What fails',
  friction: 'Where a person stepped in',
  'coverage-gap': 'What is not known',
};
const GROUP_COLUMNS = [
  'prompts',
  'toolCalls',
  'toolFailures',
  'toolSuccessRate',
  'modelCalls',
  'inputTokens',
  'outputTokens',
];
const BAR_WIDTH = 20;

const percent = (share: number): string => `${Math.round(100 * share)}%`;

/** The scorecard for a person. What is not known says so, and is never drawn as an empty bar. */
export function describeAnalysis(analysis: Analysis, params: JsonObject, output: Output): string {
  const { goals, metrics, groups, scorecard, clusters, proposals } = analysis;
  if (goals === 0 && (params.since ?? params.until))
    return 'There is nothing to analyze in that time. --until is the first moment that is left out.';
  if (goals === 0) return 'There is nothing to analyze here. Bring history in with: holon import PATH';
  const paint = output.painter();
  const catalog = new Map(analysis.catalog.map((entry) => [entry.key, entry]));
  const label = (key: string): string => `  ${(catalog.get(key)?.title ?? key).padEnd(20)}`;
  const figure = (key: string, metric: Metric | undefined, otherwise: string): string =>
    typeof metric?.value !== 'number'
      ? otherwise
      : catalog.get(key)?.unit === 'rate'
        ? percent(metric.value)
        : metric.value.toLocaleString('en-US');
  const section = (heading: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [[paint('bold', heading), ...lines].join('\n')] : [];

  const totals = analysis.catalog
    .filter(({ unit }) => unit !== 'rate')
    .map(
      ({ key }) =>
        label(key) + figure(key, metrics[key], WHY_MISSING[metrics[key]?.state ?? 'recorded']).padStart(14),
    );
  const rates = scorecard.entries.map(({ key, state, value, sampleSize, rating, better, threshold }) => {
    if (value === null) return label(key) + paint('dim', WHY_MISSING[state]);
    const verdict =
      rating === 'too-few'
        ? `too few to judge (needs ${catalog.get(key)?.minimumSample})`
        : `${rating} (aim ${better === 'higher' ? '≥' : '≤'} ${percent(threshold)})`;
    const sample = `of ${sampleSize.toLocaleString('en-US')}`.padEnd(10);
    return `${label(key)}${paint(STYLES[rating] ?? 'dim', bar(value, BAR_WIDTH))} ${percent(value).padStart(4)} ${sample} ${paint('dim', verdict)}`;
  });
  const columns = GROUP_COLUMNS.filter((key) =>
    groups.some((group) => group.metrics[key]?.value !== null),
  ).map((key) => ({
    heading: catalog.get(key)?.title ?? key,
    cells: groups.map((group) => figure(key, group.metrics[key], '-')),
    whole: true,
  }));
  const names = { heading: '', cells: groups.map(({ key }) => harmless(key)), whole: true };
  const grouped =
    groups.length > 0
      ? table([names, ...columns], output.width - 2, (text) => paint('dim', text)).split('\n')
      : [];

  return [
    ...section(
      params.turnId ? 'One turn' : goals === 1 ? 'One goal' : `${goals.toLocaleString('en-US')} goals`,
      totals,
    ),
    ...section(
      scorecard.score === null ? 'No score: the samples are too small' : `Score ${scorecard.score} of 100`,
      rates,
    ),
    ...section(
      `By ${String(params.groupBy)}`,
      grouped.map((line) => `  ${line}`),
    ),
    ...Object.entries(PATTERNS).flatMap(([kind, heading]) =>
      section(
        heading,
        clusters.filter((cluster) => cluster.kind === kind).map(({ summary }) => `  ${harmless(summary)}`),
      ),
    ),
    ...section(
      'Worth trying (drafts; nothing was changed)',
      proposals.map(({ rationale = '' }) => `  ${rationale}`),
    ),
  ].join('\n\n');
}
