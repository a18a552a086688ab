import type { Evidence, JsonObject } from '#protocol';
import { evidence } from '#store';
import type { Context } from '../handlers/context.ts';
import { logChange } from '../handlers/session-log.ts';

type Found = Pick<Evidence, 'kind' | 'stepKey' | 'summary' | 'data' | 'runId' | 'workflowRunId' | 'goalId'>;

export async function recordEvidence(
  context: Context,
  found: Found,
  params: { id?: string; metadata?: JsonObject } = {},
): Promise<Evidence> {
  const { id, ...stamp } = context.stamp(params);
  const { kind, stepKey, summary, data, runId, workflowRunId, goalId } = found;
  const record = await evidence.insert(context, {
    id,
    kind,
    stepKey,
    summary,
    data,
    runId,
    workflowRunId,
    goalId,
    ...stamp,
  });
  if (goalId !== null) await logChange(context, 'evidence-recorded', { goalId }, { evidenceId: id, runId });
  return record;
}
