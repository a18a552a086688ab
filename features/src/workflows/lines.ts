/** Finds what can be claimed next. It looks at the head of each queue and priority, so a long line that is held up costs nothing. */
import { cannotBeLoaded, type Context, Flow, isOver, isSuspended } from '#engine';
import { DEFAULT_QUEUE } from '#protocol';
import { cachedRuns, type StepState, workflowSteps } from '#store';
import { takeKey } from './concurrency-keys.ts';
import { countStart, queueWaitMs } from './queues.ts';

const FIRST_RANK = -(2 ** 31);

export interface Line {
  /** '' for the external steps of graphs, or the id of a function. */
  readonly line: string;
  readonly onlyQueue?: string;
  /** For a function's run that names none. */
  readonly defaultQueue?: string;
}

export interface Candidate {
  readonly step: StepState;
  readonly queue: string;
}

/** 0 if it can be claimed now. A step that is ready stays so, even if the clock has stepped back since. */
export async function waitMsOf(context: Context, { step, queue }: Candidate): Promise<number> {
  const inMs = step.status === 'ready' ? 0 : Date.parse(step.claimableAt as string) - Date.parse(context.now);
  return inMs > 0 ? inMs : queueWaitMs(context, queue, isStart(step));
}

/** The best first. `inMs` is how long until the clock alone may bring another. */
export async function candidatesIn(
  context: Context,
  lines: readonly Line[],
  limit: number,
  familyId = '',
): Promise<{ candidates: Candidate[]; inMs: number }> {
  const candidates: Candidate[] = [];
  let inMs = Number.POSITIVE_INFINITY;
  for (const head of (
    await Promise.all(lines.map((line) => headsOf(context, line, limit, familyId)))
  ).flat()) {
    const waitMs = await waitMsOf(context, head);
    if (waitMs === 0) candidates.push(head);
    else inMs = Math.min(inMs, waitMs);
  }
  const timeOf = ({ step }: Candidate): number => Date.parse(step.claimableAt as string);
  // The lowest bit of a rank is no part of the priority.
  candidates.sort((a, b) => (a.step.rank >> 1) - (b.step.rank >> 1) || timeOf(a) - timeOf(b));
  return { candidates: candidates.slice(0, limit), inMs };
}

async function headsOf(
  { tx }: Context,
  { line, onlyQueue, defaultQueue }: Line,
  limit: number,
  familyId: string,
): Promise<Candidate[]> {
  const heads: StepState[] = [];
  for (let from = { channel: onlyQueue ?? '', rank: FIRST_RANK }; ; ) {
    const found = await workflowSteps.inLine(tx, { line, ...from, familyId, limit: limit + 1 });
    const steps = found.filter(({ channel }) => channel === (onlyQueue ?? channel));
    if (steps.length <= limit) {
      heads.push(...steps);
      return heads.map((step) => ({ step, queue: step.channel || (defaultQueue ?? DEFAULT_QUEUE) }));
    }
    const { channel, rank } = steps[0] as StepState;
    heads.push(...steps.filter((step) => step.channel === channel && step.rank === rank));
    from = { channel: channel as string, rank: rank + 1 };
  }
}

/** Its run may turn out to have timed out, to wait for its key, or to have a goal that has stopped. Storing that takes it out of the line. */
export async function takeCandidate<Claim>(
  context: Context,
  { step, queue }: Candidate,
  take: (flow: Flow, step: StepState) => Promise<Claim | undefined>,
): Promise<Claim | undefined> {
  let flow: Flow;
  let claim: Claim | undefined;
  try {
    flow = await Flow.loadToChange(context, step.workflowRunId);
    await takeKey(flow);
    const current = await flow.stepAt(step.position, flow.isFunction ? undefined : [step]);
    if (!isOver(flow.run) && !isSuspended(flow.run) && current.status === 'ready')
      claim = await take(flow, current);
  } catch (error) {
    if (!cannotBeLoaded(error)) throw error;
    await cachedRuns.withdraw(context.tx, step.workflowRunId);
    return undefined;
  }
  await flow.save();
  if (claim && isStart(step)) await countStart(context, queue);
  return claim;
}

function isStart({ kind, attempts }: StepState): boolean {
  return kind === 'external' || attempts === 0;
}
