/** One run at a time for each `concurrencyKey`. A run keeps its key through its waits and its undo. */
import { type Context, Flow, isFinal, unpaused } from '#engine';
import { concurrencyKeys, type RunState } from '#store';

/** Before a run's first step starts. If another has the key, this one is suspended until its turn. */
export async function takeKey(flow: Flow): Promise<void> {
  const { concurrencyKey: key, keyState } = flow.run;
  if (key === null || keyState !== null || isFinal(flow.run)) return;
  await concurrencyKeys.lock(flow.context.tx, key);
  const [holder] = await concurrencyKeys.first(flow.context.tx, { key, state: 'holds' });
  await setKeyState(flow, holder ? 'waits' : 'holds');
}

export async function giveUpKey(context: Context, { id, concurrencyKey, keyState }: RunState): Promise<void> {
  if (keyState === null) return;
  await concurrencyKeys.lock(context.tx, concurrencyKey as string);
  await Flow.change(context, id, (flow) => flow.become({ ...flow.run, keyState: null }));
  if (keyState === 'holds') await passKey(context, concurrencyKey as string);
}

/** A run that is deleted with its goal never ends, so its key has to be passed on for it. */
export async function onGoalDeleted(context: Context, goalId: string): Promise<() => Promise<void>> {
  const held = await concurrencyKeys.heldUnderGoal(context.tx, { goalId });
  return async () => {
    for (const { key } of held) await passKey(context, key as string);
  };
}

async function passKey(context: Context, key: string): Promise<void> {
  const [next] = await concurrencyKeys.first(context.tx, { key, state: 'waits' });
  if (next === undefined) return;
  // As it is stored: if it turns out to have ended, it has to be the holder by then to pass the key on.
  const flow = await Flow.asStored(context, next.id);
  await setKeyState(flow, 'holds');
  await flow.save();
}

function setKeyState(flow: Flow, keyState: 'holds' | 'waits'): Promise<void> {
  const run = { ...flow.run, keyState };
  return flow.become(run.status === 'paused' ? run : unpaused(run));
}
