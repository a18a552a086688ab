import { clip, type InboxItem, type ListParams, type Page } from '#protocol';
import {
  approvals,
  attempts,
  Deadline,
  findWaiting,
  plans,
  questions,
  startOfText,
  type Waiting,
  workflowRuns,
} from '#store';
import type { Context } from '../context.ts';
import { pageByKey } from '../page-by-key.ts';
import { later } from '../utc.ts';
import { describeDecision, lapsedAttempts } from './resume-decision.ts';
import { type Graph, graphOf } from './workflow/definition.ts';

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

/** A definition is parsed whole, which takes about as long as reading eight times its size. */
const PARSE_COST = 8;

export function listInbox(
  context: Context,
  goalId: string | undefined,
  paging: ListParams,
): Promise<Page<InboxItem>> {
  const { now } = context;
  const loaded = new Set<Graph>();

  async function summarize(waiting: Waiting): Promise<{ summary: string; graph?: Graph }> {
    const { kind, id, stepKey } = waiting;
    if (kind === 'silent-turn') return { summary: 'The turn is running, and has gone quiet.' };
    if (kind === 'resume-decision') return { summary: (await describeDecision(context, waiting)).summary };
    if (kind !== 'human-gate') return { summary: await startOfText(context.tx, kind, id) };
    const graph = await graphOf(context, await workflowRuns.readField(context, id, 'definitionId'));
    return { summary: graph.spec({ position: graph.positionOf(stepKey as string) }).prompt ?? '', graph };
  }

  return pageByKey<Waiting, InboxItem>(
    {
      name: 'inbox',
      keyOf: ({ createdAt, kind, id, stepKey }) => `${createdAt} ${kind} ${id} ${stepKey}`,
      entries(key, order, limit) {
        const [createdAt = '', kind = '', id = '', stepKey = ''] = key?.split(' ') ?? [];
        const after = key === undefined ? undefined : { createdAt, kind, id, stepKey };
        return findWaiting(context.tx, {
          now,
          silentSince: later(now, -SILENCE_MS),
          after,
          order,
          limit,
          goalId,
        });
      },
      async load(waiting) {
        const { kind, id, stepKey, workflowRunId, createdAt, bytes } = waiting;
        const { summary, graph } = await summarize(waiting);
        const parsed = graph && !loaded.has(graph) ? graph.bytes : 0;
        if (graph) loaded.add(graph);
        const item = {
          kind,
          id,
          stepKey,
          summary: clip(summary),
          workflowRunId,
          goalId: waiting.goalId,
          createdAt,
        };
        return { item, bytesRead: bytes + parsed * PARSE_COST };
      },
    },
    paging,
    context.limits,
  );
}
