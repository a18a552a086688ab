import { harmless } from '#contract-tools';
import type { JsonObject, WorkflowRunWithSteps, WorkflowStep } from '#protocol';
import { describeList, describeRecord } from './describe.ts';
import type { Invocation } from './invocation.ts';

const MAX_ACTIONS = 8;

export function isWorkflowRun(result: unknown): result is WorkflowRunWithSteps {
  return typeof result === 'object' && result !== null && 'needsPerson' in result;
}

/** The run, a line for each step with what it waits for, and the commands that would move it on. */
export function describeWorkflowRun(run: WorkflowRunWithSteps, invocation: Invocation): string {
  const { output } = invocation;
  const { steps, needsPerson: _needsPerson, ...fields } = run;
  const shown = Object.entries(fields).filter(([name, value]) => value !== null || name === 'output');
  const rows = steps.map(({ key, kind, status, attempts, dueAt, waitsFor, error }): JsonObject => {
    const lastError = error?.message ?? null;
    return { step: key, kind, status, attempts: attempts || null, dueAt, waitsFor, error: lastError };
  });
  const actions = actionsOn(run, invocation).map((line) => `  ${harmless(line)}`);
  const next =
    actions.length > 0 ? [`${output.painter()('dim', 'To move it on:')}\n${actions.join('\n')}`] : [];
  return [describeRecord(Object.fromEntries(shown), output), describeList(rows, {}, output), ...next].join(
    '\n\n',
  );
}

function actionsOn({ id, status, steps, goalId }: WorkflowRunWithSteps, invocation: Invocation): string[] {
  if (invocation.isRemote) return [];
  function wordsFor({
    key,
    kind,
    status: state,
    approvalId,
    decisionId,
    waitsFor,
  }: WorkflowStep): string[] | undefined {
    const onStep = (verb: string, ...rest: string[]): string[] => [
      'workflow-run',
      verb,
      id,
      '--step-key',
      key,
      ...rest,
    ];
    if (state === 'needs-approval')
      return ['execution-approval', 'decide', approvalId ?? '', '--decision', 'approve'];
    if (state === 'needs-decision') return ['resume', 'decide', decisionId ?? '', 'DECISION'];
    if (waitsFor?.includes('The goal is paused.'))
      return ['goal', 'set-status', goalId ?? '', '--status', 'active'];
    if (waitsFor?.includes('The goal is ')) return ['workflow-run', 'cancel', id];
    if (state === 'ready' && /^The (target|bridge)/.test(waitsFor ?? '')) return onStep('step-readiness');
    if (state === 'ready' && kind === 'capability')
      return waitsFor?.includes('capability')
        ? ['capability-catalog', 'list']
        : ['workflow-run', 'execute-ready', id];
    if (state !== 'waiting') return undefined;
    if (kind === 'human-gate') return onStep('complete-human-gate', '--decision', 'approve');
    return kind === 'wait-timer'
      ? onStep('wake-wait-timer')
      : onStep('deliver-wait-event', '--event', '{"type":"TYPE"}');
  }
  const all = [status === 'paused' ? ['workflow-run', 'resume', id] : undefined, ...steps.map(wordsFor)];
  return [...new Set(all.flatMap((words) => (words ? [invocation.suggest(...words)] : [])))].slice(
    0,
    MAX_ACTIONS,
  );
}
