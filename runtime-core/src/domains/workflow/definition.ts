import { HolonError, quote, type StepDefinition, type WorkflowDefinitionMethods } from '#protocol';
import { workflowDefinitions } from '#store';
import type { Context, DomainHandlers, Services } from '../../context.ts';
import { canonicalJson, sha256 } from '../../sha256.ts';
import { toUtc } from '../../utc.ts';
import { checkDefinition } from './check-definition.ts';

const DEFAULT_BACKOFF_MS = 1000;
const END_OF_9999 = 253_402_300_799_999;
const CACHED_GRAPHS = 128;

export const workflowDefinitionHandlers: DomainHandlers<WorkflowDefinitionMethods> = {
  'workflow-definition/create'(params, context) {
    checkDefinition(params.steps);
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
      return { ...base, capability, ...work, ...limit };
    case 'external':
      return { ...base, queue, idempotent, ...work };
    case 'human-gate':
      return { ...base, prompt: step.prompt };
    case 'wait-timer':
      return {
        ...base,
        ...(step.until ? { until: toMilliseconds(step.until) } : { durationMs: step.durationMs }),
      };
    case 'wait-for-event':
      return { ...base, ...(eventType && { eventType }), ...limit };
  }
}

/** The form of the clock's own times, so that the two compare as text. Rounded up, and never early. */
function toMilliseconds(time: string): string {
  const utc = toUtc(time, '');
  const ms = Math.ceil(Math.round(Number(utc.slice(17, -1)) * 1e9) / 1e6);
  return new Date(Math.min(Date.parse(`${utc.slice(0, 16)}Z`) + ms, END_OF_9999)).toISOString();
}

/** A definition, arranged so that a transition touches only the steps that it concerns. */
export class Graph {
  readonly name: string;
  readonly steps: readonly StepDefinition[];
  /** For each step, the positions of those that depend on it. */
  readonly dependents: readonly (readonly number[])[];
  readonly #positions: ReadonlyMap<string, number>;

  constructor(name: string, steps: readonly StepDefinition[]) {
    this.name = name;
    this.steps = steps;
    this.#positions = new Map(steps.map(({ key }, position) => [key, position]));
    const dependents = steps.map((): number[] => []);
    steps.forEach(({ dependsOn = [] }, position) => {
      for (const key of dependsOn) dependents[this.positionOf(key)]?.push(position);
    });
    this.dependents = dependents;
  }

  positionOf(key: string): number {
    const position = this.#positions.get(key);
    if (position !== undefined) return position;
    throw new HolonError('not_found', `The workflow ${quote(this.name)} has no step ${quote(key)}.`, {
      fix: 'See its steps with workflow-run/read.',
      details: { id: key },
    });
  }

  spec({ position }: { readonly position: number }): StepDefinition {
    return this.steps[position] as StepDefinition;
  }
}

const caches = new WeakMap<Services, Map<string, Graph>>();

/** Safe to remember across processes, because a definition is never changed or deleted. */
export async function graphOf(context: Context, id: string): Promise<Graph> {
  const cache = caches.get(context.services) ?? new Map<string, Graph>();
  const cached = cache.get(id);
  if (cached) return cached;
  const { name, steps } = await workflowDefinitions.read(context, id);
  const graph = new Graph(name, steps);
  context.tx.afterCommit(() => {
    if (cache.size >= CACHED_GRAPHS) cache.delete(cache.keys().next().value as string);
    caches.set(context.services, cache.set(id, graph));
  });
  return graph;
}
