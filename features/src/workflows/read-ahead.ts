import { type Context, graphOf } from '#engine';
import { cachedRuns, type Expected, type StepPlace, type ValuePlace, workflowValues } from '#store';
import { claimScope } from './claim.ts';

/** Of one step's dependents, and of the sources of one input. A wide workflow reads the rest when it needs them. */
const MAX_NEIGHBOURS = 8;

/** A step that a call is about to finish, or to claim. */
interface Subject {
  readonly id: string;
  readonly stepKey: string | undefined;
  readonly claimed: boolean;
}

/**
 * Fetches the rows that a group of writes is about to ask for, in three round trips where each call would
 * make its own. It changes no answer: a handler reads for itself whatever is missing.
 */
export async function readAhead(calls: readonly Expected[], context: Context): Promise<void> {
  const { tx } = context;
  const subjects = await subjectsOf(calls, context);
  const runs = await cachedRuns.fetchRuns(tx, new Set(subjects.map(({ id }) => id)));

  const [steps, values]: [StepPlace[], ValuePlace[]] = [[], []];
  for (const { id: runId, stepKey, claimed } of subjects) {
    const run = runs.get(runId);
    if (run?.kind === 'function') steps.push({ runId, position: 0 });
    if (run?.kind !== 'graph' || stepKey === undefined) continue;
    const graph = await graphOf(context, run.definitionId);
    const position = graph.positions.get(stepKey);
    if (position === undefined) continue;
    const wanted = new Set(claimed ? [] : [position]);
    for (const next of claimed ? [position] : (graph.dependents[position] ?? []).slice(0, MAX_NEIGHBOURS)) {
      if (!claimed && graph.steps[next]?.dependsOn?.length !== 1) wanted.add(next);
      for (const source of graph.sourcesOf(next).slice(0, MAX_NEIGHBOURS)) {
        values.push([runId, source]);
        if (source !== '') wanted.add(graph.positionOf(source));
      }
    }
    for (const one of wanted) steps.push({ runId, position: one });
  }
  await Promise.all([cachedRuns.fetchSteps(tx, steps), workflowValues.fetch(tx, values)]);
}

async function subjectsOf(calls: readonly Expected[], context: Context): Promise<Subject[]> {
  const subjects: Subject[] = [];
  const claims = new Map<string | undefined, number>();
  for (const { name, params } of calls) {
    if (name === 'function-run/advance')
      subjects.push({ id: params.id as string, stepKey: undefined, claimed: false });
    if (!name?.startsWith('workflow-run/') || name === 'workflow-run/create') continue;
    const { id, stepKey, queue } = params as Partial<Record<string, string>>;
    if (id === undefined) claims.set(queue, (claims.get(queue) ?? 0) + 1);
    else subjects.push({ id, stepKey, claimed: false });
  }
  const lines = Array.from(claims, ([queue, count]) =>
    cachedRuns.nextSteps(context.tx, claimScope(queue), count),
  );
  for (const { workflowRunId: id, key: stepKey, claimableAt } of (await Promise.all(lines)).flat())
    if ((claimableAt as string) <= context.now) subjects.push({ id, stepKey, claimed: true });
  return subjects;
}
