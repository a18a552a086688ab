import { automaticRuns, PATIENT } from '#store';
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
