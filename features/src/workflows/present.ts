/** A run and its steps as callers see them. */
import { capabilityOf, decisionIdOf, type Flow, isDone, isFinal, isSuspended } from '#engine';
import {
  type ChangedStep,
  clip,
  quote,
  type Reason,
  type WorkflowRun,
  type WorkflowRunWithSteps,
  type WorkflowStep,
} from '#protocol';
import { type RunState, statusOfGoal, type StepState, workflowValues } from '#store';
import { targetReasons } from '../targets/index.ts';

const NAMED_DEPENDENCIES = 5;

export function presentRun({
  kind: _k,
  unfinished: _u,
  active: _a,
  root: _r,
  goalInactive: _g,
  ...run
}: RunState): WorkflowRun {
  return run;
}

/** `knownInput` spares reading the run's input back. */
export async function withSteps(flow: Flow, knownInput?: unknown): Promise<WorkflowRunWithSteps> {
  const steps: WorkflowStep[] = [];
  for (const step of await flow.allSteps()) steps.push(await presentStep(flow, step));
  const { run, context } = flow;
  const input = knownInput ?? (await workflowValues.get(context.tx, run.id, ''));
  return {
    ...presentRun(run),
    // The transaction keeps the run, and an embedder may change what it is given.
    metadata: run.metadata && structuredClone(run.metadata),
    policy: run.policy && structuredClone(run.policy),
    input,
    needsPerson: (isSuspended(run) && !isFinal(run)) || steps.some(needsPerson),
    steps,
  };
}

function needsPerson({ kind, status }: WorkflowStep): boolean {
  return status.startsWith('needs-') || (kind === 'human-gate' && status === 'waiting');
}

export async function changedStep(flow: Flow, key: string): Promise<ChangedStep> {
  const step = await flow.step(key);
  const leaseExpiresAt = step.status === 'running' ? step.dueAt : null;
  return {
    workflowRunId: flow.run.id,
    ...(await presentStep(flow, step)),
    leaseExpiresAt,
    runStatus: flow.run.status,
  };
}

async function presentStep(flow: Flow, step: StepState): Promise<WorkflowStep> {
  const { key, kind, status, attempts, dueAt, approvalId, error } = step;
  const reasons = isFinal(step) ? [] : await reasonsAgainst(flow, step);
  const taker = kind === 'external' ? `A worker on the queue ${quote(step.channel ?? '')}.` : 'An execution.';
  const waitsFor = isFinal(step) ? null : reasons.map(({ message }) => message).join(' ') || taker;
  const decisionId = status === 'needs-decision' ? await decisionIdOf(flow, step) : null;
  return { key, kind, status, attempts, waitsFor, dueAt, approvalId, decisionId, error };
}

/** Why a step cannot start now. Each message names what it waits for. */
export async function reasonsAgainst(flow: Flow, step: StepState): Promise<Reason[]> {
  const own = await ownReason(flow, step);
  return [
    ...(step.status === 'ready' ? await suspensions(flow) : []),
    ...(own ? [own] : []),
    ...(step.status === 'ready' ? await targetBlockers(flow, step) : []),
  ];
}

async function suspensions({ context, run }: Flow): Promise<Reason[]> {
  const reasons = run.status === 'paused' ? [{ kind: 'run-paused', message: 'The run is paused.' }] : [];
  if (run.goalInactive)
    reasons.push({
      kind: 'goal-not-active',
      message: `The goal is ${await statusOfGoal(context, run.goalId as string)}.`,
    });
  return reasons;
}

async function ownReason(flow: Flow, step: StepState): Promise<Reason | undefined> {
  const spec = flow.graph.spec(step);
  const reason = (kind: string, message: string): Reason => ({ kind, message });
  switch (step.status) {
    case 'pending':
      if (step.dueAt !== null)
        return reason('retry-backoff', 'The end of the pause before its next attempt.');
      return reason('dependency-unmet', `${await unmetDependencies(flow, step)}.`);
    case 'ready': {
      if (spec.capability === undefined) return undefined;
      const capability = await capabilityOf(flow, step);
      return capability
        ? capability.blocked
        : reason('capability-missing', `There is no capability ${quote(spec.capability)}.`);
    }
    case 'running':
      return reason('step-running', `A result from ${quote(step.workerId ?? '')}.`);
    case 'needs-approval':
      return reason('approval', 'An approval.');
    case 'needs-decision':
      return reason('needs-decision', 'A decision: it was cut off, and may have taken effect.');
    case 'waiting':
      if (step.kind === 'human-gate') return reason('human-gate', `A person: ${clip(spec.prompt ?? '')}`);
      if (step.kind === 'wait-for-event')
        return reason('event', step.channel ? `An event of type ${quote(step.channel)}.` : 'Any event.');
      return reason(
        'timer',
        (step.dueAt as string) > flow.context.now ? 'Its time.' : 'A wake: its time has come.',
      );
    default:
      return reason('step-ended', `The step is ${step.status}.`);
  }
}

async function unmetDependencies(flow: Flow, step: StepState): Promise<string> {
  const keys: string[] = [];
  for (const key of flow.graph.spec(step).dependsOn ?? []) {
    if (keys.length === NAMED_DEPENDENCIES) break;
    if (!isDone(await flow.step(key))) keys.push(key);
  }
  const more = step.unmet > keys.length ? ` and ${step.unmet - keys.length} more` : '';
  return `${step.unmet > 1 ? 'The steps' : 'The step'} ${keys.join(', ')}${more}`;
}

export async function targetBlockers({ context, graph, run }: Flow, step: StepState): Promise<Reason[]> {
  const { target } = graph.spec(step);
  return target ? targetReasons(context, target, run.goalId) : [];
}
