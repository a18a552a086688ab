import type { StepDefinition, WorkflowStep } from 'holon-runtime/protocol';
import { useState } from 'preact/hooks';
import { call } from '../client.ts';
import { useQuery } from '../hooks.ts';
import { Act, Ago, Badge, Code, Empty, Heading, Loaded, Paged, toneOf, type View } from '../parts.tsx';
import { Decisions } from './decisions.tsx';

const [WIDTH, HEIGHT, ACROSS, DOWN] = [148, 56, 190, 76];
const KINDS = {
  capability: 'capability',
  external: 'worker',
  'human-gate': 'gate',
  'wait-timer': 'timer',
  'wait-for-event': 'event',
  code: 'code',
  child: 'child',
};

export function WorkflowRuns(): View {
  const empty = (
    <Empty
      title="No workflow has run yet"
      command={
        'holon workflow-definition create --file release.yaml\nholon workflow-run create --definition-id release'
      }
    >
      A workflow is a graph of steps that survives any crash. Define one, and start it:
    </Empty>
  );
  return (
    <>
      <Heading title="Workflows" sub="Runs, the newest first." />
      <Paged load={(cursor) => call('workflow-run/list', { order: 'desc', limit: 50, cursor })} empty={empty}>
        {({ id, name, status, createdAt }) => (
          <li key={id}>
            <a class="row" href={`#/workflows/${id}`}>
              <span class="title">
                {name} <span class="sub">{id}</span>
              </span>
              <Badge status={status} />
              <Ago at={createdAt} />
            </a>
          </li>
        )}
      </Paged>
    </>
  );
}

export function WorkflowRun({ id }: { id: string }): View {
  const [stepKey, select] = useState<string>();
  const [afterStep, showAfter] = useState<string>();
  const query = useQuery(
    () => call('workflow-run/read', { id, stepKey, afterStep }),
    [id, stepKey, afterStep],
    1000,
  );
  const definitionId = query.data?.function ? undefined : query.data?.definitionId;
  const definition = useQuery(
    async () => (definitionId ? call('workflow-definition/read', { id: definitionId }) : undefined),
    [definitionId],
  ).data;
  const waiting =
    useQuery(() => call('inbox/list', { limit: 1000 }), [], 1000).data?.items.filter(
      (item) => item.workflowRunId === id,
    ) ?? [];
  const cancel = async (): Promise<unknown> =>
    confirm('Cancel this run? That cannot be undone.') && call('workflow-run/cancel', { id });
  return (
    <Loaded query={query}>
      {({ name, status, error, steps, output, endedAt, createdAt, waitsFor, undo, hasMoreSteps }) => (
        <>
          <Heading
            title={name}
            sub={
              <>
                <Badge status={status} /> {id} · <Ago at={createdAt} />
              </>
            }
          >
            {endedAt === null && (
              <Act
                act={() => call(status === 'paused' ? 'workflow-run/resume' : 'workflow-run/pause', { id })}
              >
                {status === 'paused' ? 'Resume' : 'Pause'}
              </Act>
            )}
            {endedAt === null && (
              <Act act={cancel} tone="danger">
                Cancel run
              </Act>
            )}
          </Heading>
          {error && <p class="problem">{error.message}</p>}
          {waitsFor && <p class="sub">Waits for: {waitsFor}</p>}
          {undo && <p class="sub">Undo: {undo}</p>}
          {definition && <Graph specs={definition.steps} steps={steps} selected={stepKey} select={select} />}
          <Decisions items={waiting} />
          <ul class="rows card">
            {steps
              .filter(({ key }) => (stepKey ?? key) === key)
              .map((step) => (
                <li key={step.key}>
                  <div class="row">
                    <span class="title">
                      {step.childId ? <a href={`#/workflows/${step.childId}`}>{step.key}</a> : step.key}{' '}
                      <span class="sub">
                        {step.error?.message ?? (step.waitsFor && `Waits for: ${step.waitsFor}`)}
                      </span>
                    </span>
                    {step.attempts > 1 && <span class="sub">{step.attempts} attempts</span>}
                    <Badge status={step.status} />
                  </div>
                  {stepKey && output !== null && output !== undefined && (
                    <div class="decision">
                      <Code value={output} />
                    </div>
                  )}
                </li>
              ))}
          </ul>
          {afterStep && <Act act={async () => showAfter(undefined)}>First steps</Act>}
          {hasMoreSteps && <Act act={async () => showAfter(steps.at(-1)?.key)}>Later steps</Act>}
          {!stepKey && output !== null && output !== undefined && <Code value={output} />}
        </>
      )}
    </Loaded>
  );
}

/** Each step stands one column past the last of its dependencies. */
function layOut(specs: readonly StepDefinition[]): Map<string, { x: number; y: number }> {
  const dependencies = new Map(specs.map(({ key, dependsOn = [] }) => [key, dependsOn]));
  const depths = new Map<string, number>();
  const depthOf = (key: string): number => {
    if (!depths.has(key)) depths.set(key, Math.max(-1, ...(dependencies.get(key) ?? []).map(depthOf)) + 1);
    return depths.get(key) as number;
  };
  const columns: string[][] = [];
  for (const { key } of specs) (columns[depthOf(key)] ??= []).push(key);
  const tallest = Math.min(6, Math.max(...columns.map(({ length }) => length)));
  const top = (keys: string[]): number => (Math.max(0, tallest - keys.length) * DOWN) / 2;
  return new Map(
    columns.flatMap((keys, depth) =>
      keys.map((key, row) => [key, { x: 2 + depth * ACROSS, y: 2 + top(keys) + row * DOWN }] as const),
    ),
  );
}

function Graph({
  specs,
  steps,
  selected,
  select,
}: {
  specs: readonly StepDefinition[];
  steps: readonly WorkflowStep[];
  selected: string | undefined;
  select: (key: string | undefined) => void;
}): View {
  const places = layOut(specs);
  const at = (key: string): { x: number; y: number } => places.get(key) ?? { x: 0, y: 0 };
  const edges = specs.flatMap(({ key, dependsOn = [] }) =>
    dependsOn.map((earlier) => {
      const [x1, y1, x2, y2] = [
        at(earlier).x + WIDTH,
        at(earlier).y + HEIGHT / 2,
        at(key).x,
        at(key).y + HEIGHT / 2,
      ];
      return `M${x1} ${y1}C${x1 + 24} ${y1} ${x2 - 24} ${y2} ${x2} ${y2}`;
    }),
  );
  const extent = (axis: 'x' | 'y'): number =>
    Math.max(...[...places.values()].map((place) => place[axis])) + 4;
  return (
    <div class="graph card">
      <svg
        width={extent('x') + WIDTH}
        height={extent('y') + HEIGHT}
        role="group"
        aria-label="The steps and their order"
      >
        <path d={edges.join('')} />
        {steps.map(({ key, kind, status }) => {
          const toggle = (): void => select(key === selected ? undefined : key);
          return (
            <g
              key={key}
              class={toneOf(status)}
              transform={`translate(${at(key).x} ${at(key).y})`}
              role="button"
              tabindex={0}
              aria-pressed={key === selected}
              aria-label={`${key}: ${status}`}
              onClick={toggle}
              onKeyDown={(event) => ['Enter', ' '].includes(event.key) && (event.preventDefault(), toggle())}
            >
              <rect width={WIDTH} height={HEIGHT} rx={9} />
              <text x={12} y={23} class="key">
                {key.length > 16 ? `${key.slice(0, 15)}…` : key}
              </text>
              <text x={12} y={42}>
                {status.startsWith('needs-') ? status.replace('-', ' ') : `${KINDS[kind]} · ${status}`}
              </text>
            </g>
          );
        })}
      </svg>
    </div>
  );
}
