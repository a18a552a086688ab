import { clip, type InboxItem, stringifyJson } from '#protocol';
import {
  approvals,
  attempts,
  Deadline,
  plans,
  questions,
  runningTurns,
  workflowRuns,
  workflowSteps,
} from '#store';
import type { Context } from '../context.ts';
import { lapsedAttempts, openDecisions } from './resume-decision.ts';
import { graphOf } from './workflow/definition.ts';

const SILENCE_MS = 10 * 60 * 1000;

const pendingApprovals = (now: string) =>
  ({ status: 'pending', expiresAt: new Deadline(now, false) }) as const;

/** The inbox's size without its workflow steps, which are tallied together, and its silent turns, which are active. */
export async function countDecisions(context: Context): Promise<number> {
  const { now } = context;
  return (
    (await approvals.count(context, pendingApprovals(now))) +
    (await questions.count(context, { status: 'open' })) +
    (await plans.count(context, { status: 'in-review' })) +
    (await attempts.count(context, lapsedAttempts(now)))
  );
}

export async function inboxItems(context: Context): Promise<InboxItem[]> {
  const { now } = context;
  const items: InboxItem[] = [];
  const add = (
    kind: InboxItem['kind'],
    {
      id,
      goalId,
      stepKey = null,
      workflowRunId = null,
    }: Pick<InboxItem, 'id' | 'goalId'> & Partial<Pick<InboxItem, 'stepKey' | 'workflowRunId'>>,
    summary: string,
    createdAt: string,
  ): number => items.push({ kind, id, stepKey, summary: clip(summary), workflowRunId, goalId, createdAt });

  for (const approval of await approvals.all(context, pendingApprovals(now))) {
    add('approval', approval, `${approval.tool} ${stringifyJson(approval.input)}`, approval.createdAt);
  }
  for (const question of await questions.all(context, { status: 'open' }))
    add('question', question, question.text, question.createdAt);
  for (const plan of await plans.all(context, { status: 'in-review' }))
    add('plan-review', plan, plan.title, plan.updatedAt);
  for (const decision of await openDecisions(context))
    add('resume-decision', decision, decision.summary, decision.createdAt);
  for (const gate of await workflowSteps.open(context.tx, { status: 'waiting', kind: 'human-gate', now })) {
    const { id, goalId, definitionId } = await workflowRuns.read(context, gate.workflowRunId);
    const { prompt = '' } = (await graphOf(context, definitionId)).spec(gate);
    add('human-gate', { id, goalId, stepKey: gate.key, workflowRunId: id }, prompt, gate.since as string);
  }
  for (const turn of await runningTurns.rows(context.tx, {})) {
    const heardAt = turn.heardAt ?? now;
    if (Date.parse(now) - Date.parse(heardAt) >= SILENCE_MS)
      add('silent-turn', turn, 'The turn is running, and has gone quiet.', heardAt);
  }
  return items;
}
