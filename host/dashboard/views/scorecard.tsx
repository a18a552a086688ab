import type { Analysis } from 'holon-runtime/protocol';
import { useState } from 'preact/hooks';
import { call } from '../client.ts';
import { useQuery } from '../hooks.ts';
import { Empty, Heading, Loaded, toneOf, type View } from '../parts.tsx';

const MISSING = {
  recorded: '',
  'not-recorded': 'Not recorded',
  unavailable: 'Nothing to measure',
  redacted: 'Redacted',
};
const GROUPINGS = { week: 'By week', tool: 'By tool', model: 'By model' };
const CHARTED = { week: 'toolCalls', tool: 'toolCalls', model: 'inputTokens' };
const MAX_BARS = 16;

type Grouping = keyof typeof GROUPINGS;

const percent = (share: number): string => `${Math.round(100 * share)}%`;
const compact = new Intl.NumberFormat(undefined, { notation: 'compact', maximumFractionDigits: 1 });

function Bar({
  share,
  tone,
  failed = 0,
  mark,
}: {
  share: number;
  tone: string;
  failed?: number;
  mark?: number;
}): View {
  return (
    <div class="bar" aria-hidden="true">
      <div class={tone} style={{ width: `${100 * share}%` }} />
      {failed > 0 && <div class="bad" style={{ width: `${100 * failed}%` }} />}
      {mark !== undefined && <i style={{ left: `${100 * mark}%` }} />}
    </div>
  );
}

export function Scorecard({ goalId }: { goalId: string | undefined }): View {
  const [groupBy, setGroupBy] = useState<Grouping>('tool');
  const query = useQuery(
    async (signal) => ({
      groupBy,
      analysis: await call('telemetry/analyze', { goalId, groupBy }, { signal }),
    }),
    [goalId, groupBy],
  );
  return (
    <>
      <Heading
        title="Scorecard"
        sub={
          goalId ? (
            <a href={`#/goals/${goalId}`}>Of one goal</a>
          ) : (
            'How smoothly your agents ran, across all goals. It reads no prompt or reply.'
          )
        }
      />
      <Loaded query={query}>
        {({ analysis, groupBy: shown }) =>
          analysis.goals === 0 ? (
            <Empty title="Nothing to score yet" command="holon import ~/.claude/projects ~/.codex/sessions">
              Scores come from recorded or imported sessions.
            </Empty>
          ) : (
            <>
              <Totals analysis={analysis} />
              <Rates analysis={analysis} />
              <section class="card panel">
                <div class="heading">
                  <h2>{shown === 'model' ? 'Input tokens' : 'Tool calls, and those that failed'}</h2>
                  <div class="actions">
                    {Object.entries(GROUPINGS).map(([name, label]) => (
                      <button
                        key={name}
                        type="button"
                        aria-pressed={name === groupBy}
                        onClick={() => setGroupBy(name as Grouping)}
                      >
                        {label}
                      </button>
                    ))}
                  </div>
                </div>
                <Groups groups={analysis.groups} groupBy={shown} />
              </section>
              <Findings title="Patterns" lines={analysis.clusters.map(({ summary }) => summary)} />
              <Findings
                title="Worth trying"
                lines={analysis.proposals.map(({ rationale = '' }) => rationale)}
              />
            </>
          )
        }
      </Loaded>
    </>
  );
}

function Totals({ analysis: { catalog, metrics } }: { analysis: Analysis }): View {
  return (
    <dl class="totals">
      {catalog
        .filter(({ unit }) => unit !== 'rate')
        .map(({ key, title, description }) => {
          const { value = null, state = 'recorded' } = metrics[key] ?? {};
          return (
            <div key={key} class="card" title={description}>
              <dt>{title}</dt>
              <dd class={value === null ? 'sub' : undefined}>
                {value === null ? MISSING[state] : compact.format(value)}
              </dd>
            </div>
          );
        })}
    </dl>
  );
}

function Rates({ analysis: { catalog, scorecard } }: { analysis: Analysis }): View {
  return (
    <section class="card panel">
      <h2>
        {scorecard.score === null
          ? 'No score yet: the samples are too small'
          : `Score ${scorecard.score} of 100`}
      </h2>
      {scorecard.entries.map(({ key, state, value, sampleSize, rating, threshold }) => {
        const { title, description } = catalog.find((entry) => entry.key === key) ?? {};
        return (
          <div key={key} class="measure" title={description}>
            <span>{title}</span>
            {value === null ? (
              <span class="sub">{MISSING[state]}</span>
            ) : (
              <Bar share={value} tone={toneOf(rating)} mark={threshold} />
            )}
            <span>
              {value !== null && (
                <>
                  <b>{percent(value)}</b>{' '}
                  <span class="sub">
                    of {sampleSize.toLocaleString()} · {rating.replace('-', ' ')}
                  </span>
                </>
              )}
            </span>
          </div>
        );
      })}
    </section>
  );
}

function Groups({ groups, groupBy }: { groups: Analysis['groups']; groupBy: Grouping }): View {
  const rows = groups.flatMap(({ key, metrics }) => {
    const value = metrics[CHARTED[groupBy]]?.value;
    return typeof value === 'number'
      ? [{ key, value, failed: groupBy === 'model' ? 0 : (metrics.toolFailures?.value ?? 0) }]
      : [];
  });
  const shown =
    groupBy === 'week' ? rows.slice(-MAX_BARS) : rows.sort((a, b) => b.value - a.value).slice(0, MAX_BARS);
  const most = Math.max(1, ...shown.map(({ value }) => value));
  return (
    <>
      {shown.length === 0 && <p class="sub">Not recorded.</p>}
      {shown.map(({ key, value, failed }) => (
        <div key={key} class="measure">
          <span>{key}</span>
          <Bar share={Math.max(0, value - failed) / most} failed={failed / most} tone="busy" />
          <span>
            <b>{compact.format(value)}</b>{' '}
            {failed > 0 && <span class="sub">{failed.toLocaleString()} failed</span>}
          </span>
        </div>
      ))}
    </>
  );
}

function Findings({ title, lines }: { title: string; lines: readonly string[] }): View {
  return lines.length === 0 ? null : (
    <section class="card panel">
      <h2>{title}</h2>
      <ul class="findings">
        {lines.map((line) => (
          <li key={line}>{line}</li>
        ))}
      </ul>
    </section>
  );
}
