import { clip, type InboxItem, stringifyJson } from '#protocol';
import { approvals, attempts, Deadline, planSteps, plans, questions, runningTurns } from '#store';
import type { Context } from '../context.ts';

const SILENCE_MS = 10 * 60 * 1000;

const pendingApprovals = (now: string) =>
  ({ status: 'pending', expiresAt: new Deadline(now, false) }) as const;
const lapsedAttempts = (now: string) =>
  ({ status: 'running', idempotent: false, leaseExpiresAt: new Deadline(now, true) }) as const;

/** The inbox's size without its silent turns, which `runtime/status` counts as active. */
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
    { id, goalId }: Pick<InboxItem, 'id' | 'goalId'>,
    summary: string,
    createdAt: string,
  ): number => items.push({ kind, id, summary: clip(summary), goalId, createdAt });

  for (const approval of await approvals.all(context, pendingApprovals(now))) {
    add('approval', approval, `${approval.tool} ${stringifyJson(approval.input)}`, approval.createdAt);
  }
  for (const question of await questions.all(context, { status: 'open' }))
    add('question', question, question.text, question.createdAt);
  for (const plan of await plans.all(context, { status: 'in-review' }))
    add('plan-review', plan, plan.title, plan.updatedAt);
  for (const { stepId, capability, leaseExpiresAt } of await attempts.all(context, lapsedAttempts(now))) {
    const step = await planSteps.read(context, stepId);
    add(
      'resume-decision',
      step,
      `The step ${step.key} (${capability}) was cut off, and may have taken effect.`,
      leaseExpiresAt,
    );
  }
  for (const turn of await runningTurns.rows(context.tx, {})) {
    const heardAt = turn.heardAt ?? now;
    if (Date.parse(now) - Date.parse(heardAt) >= SILENCE_MS)
      add('silent-turn', turn, 'The turn is running, and has gone quiet.', heardAt);
  }
  return items;
}
