/** What the retry of a function takes over from the earlier run. */
import { type Flow, mayHaveTakenEffect, newStep } from '#engine';
import { invalidState, quote, UNDO_SUFFIX } from '#protocol';
import {
  functionHistory,
  inputKey,
  type RunState,
  type Span,
  type StepState,
  workflowSteps,
  workflowValues,
} from '#store';

/** They are sent with every claim. */
const MAX_EARLIER_KEYS = 100;

export async function carryFunction(earlier: Flow, flow: Flow, named: StepState | undefined): Promise<void> {
  const { tx } = flow.context;
  const [before, { id }] = [earlier.run, flow.run];
  const from = named ?? (await failedStepOf(earlier));
  const spans = (await functionHistory.spans(tx, before.id)).filter(({ key }) => !key.endsWith(UNDO_SUFFIX));
  const sideBySide = overlapping(spans);
  const end = before.revision + 1;
  // What began after a failure came from it, unless other branches were going on, whose effects must not be repeated.
  const keepsLaterSteps = from === undefined || (named === undefined && sideBySide.has(from.key));
  const stepCount = await functionHistory.copy(tx, {
    from: before.id,
    to: id,
    position: from?.position ?? end,
    revision: keepsLaterSteps ? end : (from.revision as number),
  });
  const kept = new Set((await functionHistory.spans(tx, id)).map(({ key }) => key));
  requireSameNumbers(before, spans, sideBySide, kept);

  const failed = await functionHistory.withErrors(tx, before.id);
  const [had, has] = [await functionHistory.effects(tx, before.id), await functionHistory.effects(tx, id)];
  const toTryAgain = failed.filter(({ key, kind }) => kind === 'code' && !kept.has(key));
  const replay = has.succeeded < had.succeeded ? withNewKeys(before.replay, id, toTryAgain) : before.replay;
  await flow.become({ ...flow.run, stepCount, hasUndo: has.undoable > 0, replay });
  for (const step of failed.filter(mayHaveTakenEffect)) await askToDecide(earlier, flow, step);
}

/** If the function threw an error of its own, its last step is taken to be the cause if that had failed. */
async function failedStepOf(earlier: Flow): Promise<StepState | undefined> {
  const { id, status, error } = earlier.run;
  if (status !== 'failed') return undefined;
  const blamed = error?.stepKey === undefined ? undefined : await earlier.findStep(error.stepKey);
  const step = blamed ?? (await workflowSteps.lastEnded(earlier.context.tx, { runId: id }))[0];
  return step?.status === 'failed' ? step : undefined;
}

/** The keys of the steps that were open together with another. */
function overlapping(spans: readonly Span[]): Set<string> {
  const keys = new Set<string>();
  let lastToEnd: Span | undefined;
  for (const span of spans) {
    if (lastToEnd && span.position < lastToEnd.revision) keys.add(span.key).add(lastToEnd.key);
    if (span.revision > (lastToEnd?.revision ?? 0)) lastToEnd = span;
  }
  return keys;
}

/**
 * Steps that share a name are numbered as the function comes to them. A branch that has to run a step again falls
 * behind the others, which would then be given its results, and it would repeat their effects.
 */
function requireSameNumbers(
  { status }: RunState,
  spans: readonly Span[],
  sideBySide: ReadonlySet<string>,
  kept: ReadonlySet<string>,
): void {
  const [again] = spans
    .filter((span) => span.status !== 'cancelled' && !kept.has(span.key) && sideBySide.has(span.key))
    .sort((one, other) => one.revision - other.revision);
  if (again === undefined) return;
  const keys = new Set(spans.map(({ key }) => key));
  const numbered = spans.find(
    ({ key, position }) =>
      position > again.revision && kept.has(key) && (/#\d+$/.test(key) || keys.has(`${key}#2`)),
  );
  if (numbered)
    throw invalidState(
      `The step ${quote(again.key)} has to run again. It ran beside others, so a retry could not tell whose result ${quote(numbered.key)} is.`,
      `Give ${quote(again.key)} as fromStep to repeat all that began after it. In new code, give each branch’s steps names of their own.`,
      { state: status, allowed: [] },
    );
}

/** An effect that is meant to happen again must not be taken for a repeat. One that failed may have happened, so it has to be. */
function withNewKeys(
  replay: RunState['replay'],
  runId: string,
  failed: readonly StepState[],
): RunState['replay'] {
  if (replay === null) return null;
  const known = new Map(Object.entries(replay.earlierKeys ?? {}));
  const earlierKeys = Object.fromEntries(
    failed.slice(-MAX_EARLIER_KEYS).map(({ key }) => [key, known.get(key) ?? replay.keyPrefix + key]),
  );
  return { ...replay, keyPrefix: `${runId}/`, earlierKeys };
}

async function askToDecide(earlier: Flow, flow: Flow, cutOff: StepState): Promise<void> {
  const { tx } = flow.context;
  const { id, revision } = flow.run;
  const was = cutOff.key.endsWith(UNDO_SUFFIX)
    ? await earlier.step(cutOff.key.slice(0, -UNDO_SUFFIX.length))
    : cutOff;
  if (was.kind === 'child' || (await flow.findStep(was.key))) return;
  const step = {
    ...newStep(id, revision + 1, { key: was.key, kind: was.kind }),
    spec: was.spec,
    revision: 0,
  };
  workflowValues.put(tx, id, inputKey(step), await workflowValues.get(tx, earlier.run.id, inputKey(was)));
  await flow.signal(flow.add(step), { cause: 'cut-off-earlier' });
}
