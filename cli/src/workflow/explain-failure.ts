import { harmless, harmlessLines } from '#contract-tools';
import { isJsonObject, type JsonObject, type WorkflowRunWithSteps } from '#protocol';
import type { Holon } from '#workflows';
import type { Invocation } from '../invocation.ts';

/** Names the step that failed, down through the children that it came from, with its stderr. */
export async function explainFailure(
  holon: Holon,
  { id, error, steps, undo }: WorkflowRunWithSteps,
  output: Invocation['output'],
): Promise<void> {
  const complain = (text: string): void =>
    output.note(`${output.painter(process.stderr)('red', 'error:')} ${harmlessLines(text, 7)}`);
  if (undo === 'failed') complain(`An undo of the run ${id} failed, and the earlier ones were not run.`);
  if (error === null) return;
  const stepKey = error.stepKey ?? steps.find(({ status }) => status === 'failed')?.key;
  const childId = steps.find(({ key }) => key === stepKey)?.childId;
  const child = childId ? await holon.call('workflow-run/read', { id: childId }) : undefined;
  if (child?.error) {
    output.note(harmless(`Step ${stepKey} started the run ${child.id}, which failed.`));
    return explainFailure(holon, child, output);
  }
  complain(error.stepKey ? `Step ${stepKey}: ${error.message}` : error.message);
  const { items } = await holon.call('workflow-run/evidence', { id, order: 'desc' });
  const data = items.find((evidence) => evidence.stepKey === stepKey && evidence.kind === 'output')?.data;
  const { stderr } = isJsonObject(data) ? data : ({} as JsonObject);
  if (typeof stderr === 'string' && stderr !== '')
    output.note(`Its stderr:\n${harmlessLines(stderr.trimEnd(), 0)}`);
}
