import { type Context, graphOf } from '#engine';
import { cachedRuns, fetchHeads, type Footprint, queues, type ValuePlace, workflowValues } from '#store';

/** Of one step's dependents, and of the sources of one input. A wide workflow reads the rest when it needs them. */
const MAX_NEIGHBOURS = 8;

type Place = [runId: string, position: number];
type Name = [runId: string, key: string];

/**
 * Fetches the rows that a group of writes is about to ask for, in a few round trips where each call would
 * make its own. It changes no answer: a handler reads for itself whatever is missing.
 */
export async function readAhead(footprints: readonly Footprint[], context: Context): Promise<void> {
  const { tx } = context;
  const ofRuns = footprints.filter((one): one is Footprint & { runId: string } => one.runId !== undefined);
  const claims = footprints.flatMap((one) => one.claims ?? []);
  if (ofRuns.length + claims.length === 0) return;
  await Promise.all([
    fetchForReports(ofRuns, context),
    fetchForClaims(claims, context),
    queues.fetchLimits(tx),
  ]);
}

/** A function's step takes one round trip. A graph's takes a second, since its definition says which steps are next. */
async function fetchForReports(
  footprints: readonly (Footprint & { runId: string })[],
  context: Context,
): Promise<void> {
  const namesIn = (some: typeof footprints): Name[] =>
    some.flatMap(({ runId, stepKeys = [] }) => stepKeys.map((key): Name => [runId, key]));
  const ofFunctions = footprints.filter(({ isGraph }) => !isGraph);
  await cachedRuns.fetch(
    context.tx,
    footprints.map(({ runId }) => runId),
    ofFunctions.map(({ runId }) => [runId, 0]),
    namesIn(ofFunctions),
  );

  const [places, values, parents]: [Place[], ValuePlace[], Name[]] = [[], [], []];
  for (const { runId, endsRun } of footprints) {
    const run = cachedRuns.peek(context.tx, runId);
    if (endsRun && run?.parentId) parents.push([run.parentId, run.parentKey as string]);
  }
  for (const [runId, key] of namesIn(footprints)) {
    const run = cachedRuns.peek(context.tx, runId);
    const graph = run?.kind === 'graph' ? await graphOf(context, run.definitionId) : undefined;
    const position = graph?.positions.get(key);
    if (graph === undefined || position === undefined) continue;
    places.push([runId, position]);
    for (const next of (graph.dependents[position] ?? []).slice(0, MAX_NEIGHBOURS)) {
      if (graph.steps[next]?.dependsOn?.length !== 1) places.push([runId, next]);
      await addSources(context, [runId, next], places, values);
    }
  }
  const parentIds = parents.map(([id]) => id);
  for (const id of parentIds) places.push([id, 0]);
  await Promise.all([
    cachedRuns.fetch(context.tx, parentIds, places, parents),
    workflowValues.fetch(context.tx, values),
  ]);
}

async function fetchForClaims(claims: NonNullable<Footprint['claims']>[], context: Context): Promise<void> {
  const [places, values]: [Place[], ValuePlace[]] = [[], []];
  for (const { workflowRunId, position } of await fetchHeads(context.tx, claims, context.now))
    await addSources(context, [workflowRunId, position], places, values);
  await Promise.all([cachedRuns.fetch(context.tx, [], places), workflowValues.fetch(context.tx, values)]);
}

/** Adds what the input of a graph's step is filled from. */
async function addSources(
  context: Context,
  [runId, position]: Place,
  places: Place[],
  values: ValuePlace[],
): Promise<void> {
  const run = cachedRuns.peek(context.tx, runId);
  if (run?.kind !== 'graph') return;
  const graph = await graphOf(context, run.definitionId);
  for (const source of graph.sourcesOf(position).slice(0, MAX_NEIGHBOURS)) {
    values.push([runId, source]);
    if (source !== '') places.push([runId, graph.positionOf(source)]);
  }
}
