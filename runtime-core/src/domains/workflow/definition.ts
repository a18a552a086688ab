import { HolonError, quote, type StepDefinition, wireBytes, type WorkflowDefinitionMethods } from '#protocol';
import { bridgeBindings, RowCache, targets, workflowDefinitions } from '#store';
import type { Context, DomainHandlers } from '../../context.ts';
import { canonicalJson, sha256 } from '../../sha256.ts';
import { toInstant } from '../../utc.ts';
import { checkDefinition, type Fault } from './check-definition.ts';
import { inputFaults } from './check-inputs.ts';
import { fill, type Source, sourceOf } from './template.ts';

const DEFAULT_BACKOFF_MS = 1000;
/** By the size of their definitions, each of which counts as at least `MIN_GRAPH_BYTES`. */
const CACHED_GRAPH_BYTES = 8 * 1024 * 1024;
const MIN_GRAPH_BYTES = 8 * 1024;

export const workflowDefinitionHandlers: DomainHandlers<WorkflowDefinitionMethods> = {
  async 'workflow-definition/create'(params, context) {
    checkDefinition(params.steps, [
      ...(await checkTargets(params.steps, context)),
      ...inputFaults(params.steps, context.services),
    ]);
    const { name } = params;
    const steps = params.steps.map(normalized);
    const hash = sha256(canonicalJson([name, steps.toSorted((a, b) => (a.key < b.key ? -1 : 1))]));
    const { id, ...stamp } = context.stamp(params);
    return workflowDefinitions.insert(context, { id, name, hash, steps, ...stamp });
  },

  'workflow-definition/read': ({ id }, context) => workflowDefinitions.read(context, id),

  'workflow-definition/list': ({ name, ...paging }, context) =>
    workflowDefinitions.list(context, { name }, paging),
};

function normalized(step: StepDefinition): StepDefinition {
  const {
    key,
    kind,
    capability,
    queue = 'default',
    input = null,
    idempotent = false,
    timeoutMs,
    eventType,
  } = step;
  const base = { key, kind, dependsOn: [...new Set(step.dependsOn)].sort() };
  const { maxAttempts = 1, backoffMs = DEFAULT_BACKOFF_MS } = step.retry ?? {};
  const work = { input, requiresApproval: step.requiresApproval ?? false, retry: { maxAttempts, backoffMs } };
  const limit = timeoutMs === undefined ? {} : { timeoutMs };
  switch (kind) {
    case 'capability':
      return { ...base, capability, ...work, ...limit, ...(step.target && { target: step.target }) };
    case 'external':
      return { ...base, queue, idempotent, ...work };
    case 'human-gate':
      return { ...base, prompt: step.prompt };
    case 'wait-timer':
      return {
        ...base,
        ...(step.until ? { until: toInstant(step.until, '') } : { durationMs: step.durationMs }),
      };
    case 'wait-for-event':
      return { ...base, ...(eventType && { eventType }), ...limit };
  }
}

async function checkTargets(steps: readonly StepDefinition[], context: Context): Promise<Fault[]> {
  const faults: Fault[] = [];
  for (const [index, { target }] of steps.entries()) {
    if (target === undefined) continue;
    const { targetId, bindingId } = target;
    if ((await targets.identity(context, targetId)) === undefined)
      faults.push([index, '/target/targetId', 'names no target']);
    else if (bindingId && !(await bridgeBindings.find(context, { id: bindingId, targetId })))
      faults.push([index, '/target/bindingId', 'names no binding of that target']);
  }
  return faults;
}

/** A definition, arranged so that a transition touches only the steps that it concerns. */
export class Graph {
  readonly name: string;
  readonly steps: readonly StepDefinition[];
  /** For each step, the positions of those that depend on it. */
  readonly dependents: readonly (readonly number[])[];
  readonly positions: ReadonlyMap<string, number>;
  readonly bytes: number;
  readonly #sources = new Map<number, readonly string[]>();

  constructor(name: string, steps: readonly StepDefinition[]) {
    this.name = name;
    this.steps = steps;
    this.bytes = wireBytes(steps);
    this.positions = new Map(steps.map(({ key }, position) => [key, position]));
    const dependents = steps.map((): number[] => []);
    steps.forEach(({ dependsOn = [] }, position) => {
      for (const key of dependsOn) dependents[this.positionOf(key)]?.push(position);
    });
    this.dependents = dependents;
  }

  positionOf(key: string): number {
    const position = this.positions.get(key);
    if (position !== undefined) return position;
    throw new HolonError('not_found', `The workflow ${quote(this.name)} has no step ${quote(key)}.`, {
      fix: 'See its steps with workflow-run/read.',
      details: { id: key },
    });
  }

  /** The keys of the steps whose outputs a step's input takes, with '' for the run's input. */
  sourcesOf(position: number): readonly string[] {
    let keys = this.#sources.get(position);
    if (keys === undefined) {
      const found = new Set<string>();
      fill(this.spec({ position }).input, ({ $from }) => found.add((sourceOf($from) as Source).stepKey));
      this.#sources.set(position, (keys = [...found]));
    }
    return keys;
  }

  spec({ position }: { readonly position: number }): StepDefinition {
    return this.steps[position] as StepDefinition;
  }
}

const graphs = new RowCache<Graph>('graphs', CACHED_GRAPH_BYTES);

/** Safe to remember across processes, because a definition is never changed or deleted. */
export async function graphOf(context: Context, id: string): Promise<Graph> {
  const cached = graphs.get(context.tx, id);
  if (cached) return cached;
  const { name, steps } = await workflowDefinitions.read(context, id);
  const graph = new Graph(name, steps);
  graphs.set(context.tx, id, graph, Math.max(graph.bytes, MIN_GRAPH_BYTES));
  return graph;
}
