import { type Expected, heldRuns, type StepPlace } from '#store';
import type { Context } from '../../context.ts';
import { scopeOf } from './claim.ts';
import { graphOf } from './definition.ts';

/**
 * Fetches the rows that a group of writes is about to ask for, in three round trips where each call would
 * make its own. It changes no answer: a handler reads for itself whatever is missing.
 */
export async function readAhead(calls: readonly Expected[], context: Context): Promise<void> {
  const { tx } = context;
  const named: { id: string; stepKey?: string }[] = [];
  const claims = new Map<string | undefined, number>();
  for (const { name, params } of calls) {
    if (!name.startsWith('workflow-run/') || name === 'workflow-run/create') continue;
    const { id, stepKey, queue } = params as Partial<Record<string, string>>;
    if (id === undefined) claims.set(queue, (claims.get(queue) ?? 0) + 1);
    else named.push({ id, stepKey });
  }

  const ids = new Set(named.map(({ id }) => id));
  const lines = Array.from(claims, ([queue, count]) => heldRuns.nextSteps(tx, scopeOf(queue), count));
  for (const { workflowRunId, claimableAt } of (await Promise.all(lines)).flat())
    if ((claimableAt as string) <= context.now) ids.add(workflowRunId);
  const runs = await heldRuns.fetchRuns(tx, ids);

  const places: StepPlace[] = [];
  for (const { id: runId, stepKey } of named) {
    const run = runs.get(runId);
    if (run === undefined || stepKey === undefined) continue;
    const position = (await graphOf(context, run.definitionId)).positions.get(stepKey);
    if (position !== undefined) places.push({ runId, position });
  }
  await heldRuns.fetchSteps(tx, places);
}
