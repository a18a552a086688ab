import type { Evidence } from '#protocol';
import { evidence, type NewRecord } from '#store';
import type { Context } from '../handlers/context.ts';
import { logChange } from '../handlers/session-log.ts';

export async function recordEvidence(context: Context, found: NewRecord<Evidence>): Promise<Evidence> {
  const record = await evidence.create(context, found);
  const { id: evidenceId, goalId, runId } = record;
  if (goalId !== null) await logChange(context, 'evidence-recorded', { goalId }, { evidenceId, runId });
  return record;
}
