/** The two calls of a worker. */
import {
  cannotBeLoaded,
  checkValue,
  claimStep,
  type Context,
  finishStep,
  Flow,
  inputOf,
  isFinal,
  isSuspended,
  type NotYet,
  openSteps,
  requireHolder,
  requireKind,
  requireState,
  shortMessage,
} from '#engine';
import {
  type ChangedStep,
  type Claim,
  DEFAULT_LEASE_MS,
  invalidParam,
  type JsonObject,
  type ParamsOf,
  type Reason,
  type WorkflowStepMethods,
} from '#protocol';
import { cachedRuns, claimTopic, type Scope, type StepState } from '#store';
import { changedStep } from './present.ts';

type Wanted = ParamsOf<WorkflowStepMethods['workflow-run/claim-step']>;
type Report = ParamsOf<WorkflowStepMethods['workflow-run/set-step-status']>;

type Claimed = { claim: Claim | null } | NotYet<{ claim: null }>;

export function claimNext(wanted: Wanted, context: Context): Promise<Claimed> {
  if (wanted.id === undefined && wanted.stepKey !== undefined)
    throw invalidParam('/stepKey', 'needs the id of its run', 'Give id too, or claim by queue.');
  return wanted.id === undefined
    ? fromAnyRun(context, wanted)
    : Flow.change(context, wanted.id, (flow) => fromRun(flow, wanted));
}

export function claimScope(queue: string | undefined): Scope {
  return queue === undefined ? { kind: 'external' } : { queue };
}

async function fromAnyRun(context: Context, wanted: Wanted): Promise<Claimed> {
  const { tx, now } = context;
  const scope = claimScope(wanted.queue);
  for (context.startSlice(); ; ) {
    const [next] = await cachedRuns.nextSteps(tx, scope, 1);
    const inMs = next && Date.parse(next.claimableAt as string) - Date.parse(now);
    // A step that is ready stays so, even if the clock has stepped back since.
    if (next === undefined || (next.status !== 'ready' && (inMs as number) > 0))
      return context.notYet({ claim: null }, { topic: claimTopic(scope), inMs });
    context.goalIds.length = 0;
    const claim = await takeFromRun(context, next, wanted);
    if (claim) return { claim };
    // Whoever waits looks again at once, after the other callers have had their turn.
    if (!context.hasTime()) return context.notYet({ claim: null }, { topic: claimTopic(scope), inMs: 0 });
  }
}

/** The run may turn out to have timed out, or its goal to have stopped. Storing that takes its steps out of the queue. */
async function takeFromRun(context: Context, step: StepState, wanted: Wanted): Promise<Claim | null> {
  let flow: Flow;
  let claim: Claim | null = null;
  try {
    flow = await Flow.loadToChange(context, step.workflowRunId);
    if (!isFinal(flow.run) && !isSuspended(flow.run))
      claim = await take(flow, await flow.stepAt(step.position, [step]), wanted);
  } catch (error) {
    if (!cannotBeLoaded(error)) throw error;
    await cachedRuns.withdraw(context.tx, step.workflowRunId);
    return null;
  }
  await flow.save();
  return claim;
}

async function fromRun(flow: Flow, wanted: Wanted): Promise<Claimed> {
  const named = wanted.stepKey === undefined ? undefined : await flow.step(wanted.stepKey);
  if (named) requireKind(named, 'external');
  if (named && isFinal(named))
    requireState('step', { id: named.key, status: named.status }, ['ready'], 'It never runs again.');
  if (isFinal(flow.run)) return { claim: null };
  if (!isSuspended(flow.run)) {
    for await (const step of named ? [named] : openSteps(flow, 'ready', 'external'))
      if (step.status === 'ready' && (wanted.queue ?? step.channel) === step.channel)
        return { claim: await take(flow, step, wanted) };
  }
  return wanted.waitMs ? flow.notYet({ claim: null }) : { claim: null };
}

async function take(
  flow: Flow,
  step: StepState,
  { workerId, leaseMs = DEFAULT_LEASE_MS }: Wanted,
): Promise<Claim> {
  const input = (await inputOf(flow, step)).copy();
  const idempotent = flow.graph.spec(step).idempotent === true;
  const claimToken = await claimStep(flow, step, { workerId, leaseMs, idempotent });
  const { key: stepKey, attempts: attempt, dueAt } = await flow.stepAt(step.position);
  return { workflowRunId: flow.run.id, stepKey, attempt, claimToken, input, leaseExpiresAt: dueAt as string };
}

export function setStepStatus(report: Report, context: Context): Promise<ChangedStep> {
  const { id, stepKey, status, output, leaseMs } = report;
  checkValue(output, '/output');
  return Flow.change(context, id, async (flow) => {
    const step = await flow.step(stepKey);
    requireKind(step, 'external');
    requireHolder(step, report.claimToken);
    // The same report again is no fault: the reply to the first may have been lost.
    if (isFinal(step))
      requireState('step', { id: stepKey, status: step.status }, [status], 'Its first result stands.');
    if (!isFinal(step)) {
      if (status === 'succeeded') await finishStep(flow, step, output);
      else if (status === 'running') await flow.signal(step, { cause: 'renewed', leaseMs });
      else
        await flow.signal(step, {
          cause: 'attempt-failed',
          error: reasonOf(report.error),
          retriable: typeof report.error !== 'object' || report.error.retriable !== false,
        });
    }
    // A renewal logs nothing, yet may end the lease sooner than the run's watchers expect.
    if (leaseMs !== undefined) context.tx.announce(flow.topic);
    return changedStep(flow, stepKey);
  });
}

function reasonOf(error: string | JsonObject = 'The worker reported a failure.'): Reason {
  const { kind, message } = typeof error === 'string' ? { kind: undefined, message: error } : error;
  return {
    kind: typeof kind === 'string' ? kind.slice(0, 100).toWellFormed() : 'step-failed',
    message: shortMessage({ message: typeof message === 'string' ? message : JSON.stringify(error) }),
  };
}
