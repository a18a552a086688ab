import { automaticRuns, claimTopic, PATIENT } from '#store';
import type { Context } from '../handlers/context.ts';

/** Announced when the host's scheduler has something sooner to do. */
export const DUE_TOPIC = `${PATIENT}due`;

/** Announced whenever something changes that a goal's runs may be waiting on. */
export function workTopic(goalId: string): string {
  return `work/${goalId}`;
}

/** Tells the executions that wait, and the scheduler, that the runs with this value in that field may be able to go on. */
export async function wakeRuns(
  { tx }: Context,
  goalId: string,
  field: 'id' | 'planId' | 'goalId' = 'goalId',
  value = goalId,
): Promise<void> {
  tx.announce(workTopic(goalId));
  if ((await automaticRuns.markDue(tx, field, value)) > 0) tx.announce(DUE_TOPIC);
}

/** Announced when a function's run has news for the worker that holds it. */
export function holderTopic(id: string): string {
  return `holder/${id}`;
}

/** Announced when a workflow run ends, and when its undo does. */
export function endTopic(id: string): string {
  return `ended/${id}`;
}

/** Tells every kind of worker that the queue may have room. */
export function wakeQueue({ tx }: Context, queue: string): void {
  for (const scope of [{ queue }, { kind: 'external' }, { kind: 'function' }] as const)
    tx.announce(claimTopic(scope));
}
