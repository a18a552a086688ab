/** Runs the capability steps of one workflow run, several at a time. */
import {
  asExecuted,
  capabilityOf,
  changesBefore,
  clearance,
  type Context,
  type Execution,
  finishStep,
  Flow,
  inputOf,
  isFinal,
  isRepeatable,
  isSuspended,
  type Lease,
  openSteps,
  type Outcome,
  perform,
  recordOutcome,
  requireOpen,
  scopeOf,
  shortMessage,
  storableOutput,
  type Task,
  verdictOn,
} from '#engine';
import { cancelled, DEFAULT_LEASE_MS, type WorkflowRunWithSteps } from '#protocol';
import { type StepState, type Watch, workflowEvents } from '#store';
import { targetBlockers, withSteps } from './present.ts';

/** Each may be a program of its own, and a wide workflow should not start a thousand at once. */
const MAX_PARALLEL = 16;

interface Order {
  readonly id: string;
  readonly safe: boolean;
  readonly leaseMs?: number;
  readonly waitMs?: number;
}

interface Started extends Task {
  readonly claimToken: string | null;
}

interface Round {
  readonly started: readonly Started[];
  readonly ended: boolean;
  readonly watch: Watch;
  readonly changesInMs: number | undefined;
}

export async function execute(order: Order, execution: Execution): Promise<WorkflowRunWithSteps> {
  const { signal, ending, stopping } = execution;
  const { id, waitMs = 0 } = order;
  if (signal.aborted) throw cancelled();
  const inFlight = new Set<Promise<void>>();
  const rehearsed = new Set<string>();
  const faults: unknown[] = [];
  let idleUntil = performance.now() + waitMs;
  let oneEnded = (): void => {};

  async function carryOut(task: Started): Promise<void> {
    const outcome = await perform(task, execution, leaseOn(task, order));
    await execution.write((context) => Flow.change(context, id, (flow) => conclude(flow, task, outcome)));
    idleUntil = performance.now() + waitMs;
  }

  try {
    for (let first = true; ; first = false) {
      const stepEnded = new Promise<void>((resolve) => (oneEnded = resolve));
      const busy = inFlight.size;
      const round = await execution.writeIfNeeded(
        (context): Promise<Round> =>
          Flow.change(context, id, async (flow) => {
            if (first && flow.run.status !== 'succeeded') requireOpen(flow);
            const room = signal.aborted || stopping.aborted || faults.length > 0 ? 0 : MAX_PARALLEL - busy;
            const started = await startReady(flow, order, room, rehearsed);
            await flow.save();
            const changesInMs = await flow.nextChangeInMs();
            return { started, ended: isFinal(flow.run), watch: context.tx.watch(flow.topic), changesInMs };
          }),
      );
      for (const task of round.started) {
        if (task.dryRun) rehearsed.add(task.key);
        const flight: Promise<void> = carryOut(task)
          .catch((error: unknown) => void faults.push(error))
          .finally(() => (inFlight.delete(flight), oneEnded()));
        inFlight.add(flight);
      }

      const idle = busy === 0 && round.started.length === 0;
      const stops = idle ? [signal, ending, stopping] : [];
      const over =
        round.ended ||
        faults.length > 0 ||
        performance.now() >= idleUntil ||
        stops.some(({ aborted }) => aborted);
      const lookAgainAt = Math.min(
        idle ? idleUntil : Infinity,
        performance.now() + Math.min(round.changesInMs ?? Infinity, DEFAULT_LEASE_MS),
      );
      if (!(idle && over))
        await changesBefore(Promise.race([round.watch.changed, stepEnded]), lookAgainAt, stops);
      round.watch.stop();
      if (idle && over) break;
    }
  } finally {
    // Whatever went wrong, a step that has started has to be recorded before the call ends.
    await Promise.all(inFlight);
  }
  if (faults.length > 0) throw faults[0];
  const run = await execution.read(async (context) => withSteps(await Flow.load(context, id)));
  if (signal.aborted && !isFinal(run)) throw cancelled();
  return run;
}

async function startReady(
  flow: Flow,
  order: Order,
  room: number,
  rehearsed: ReadonlySet<string>,
): Promise<Started[]> {
  const started: Started[] = [];
  if (room === 0 || flow.run.status !== 'running' || isSuspended(flow.run)) return started;
  flow.consume((await scopeOf(flow.context, flow.run.goalId ?? undefined)).trust);
  const cleared: [StepState, Task][] = [];
  for await (const step of openSteps(flow, 'ready', 'capability')) {
    const task = rehearsed.has(step.key) ? undefined : await clear(flow, step, order.safe);
    // A refusal has ended the run, and then none of the others may start.
    if (isFinal(flow.run)) return started;
    if (task && cleared.push([step, task]) === room) break;
  }
  for (const [step, task] of cleared) {
    const claimToken = task.dryRun ? null : crypto.randomUUID();
    const holder = { workerId: `holon-${process.pid}`, leaseMs: order.leaseMs ?? DEFAULT_LEASE_MS };
    if (claimToken !== null)
      await flow.signal(step, {
        cause: 'claimed',
        claimToken,
        ...holder,
        idempotent: isRepeatable(task.capability),
      });
    started.push({ ...task, claimToken });
  }
  return started;
}

/** A step whose capability is missing here stays ready, since another process may have it. */
async function clear(flow: Flow, step: StepState, safe: boolean): Promise<Task | undefined> {
  const capability = await capabilityOf(flow, step);
  if (capability === undefined || capability.blocked || (await targetBlockers(flow, step)).length > 0)
    return undefined;
  const { requiresApproval = false, timeoutMs } = flow.graph.spec(step);
  const input = await inputOf(flow, step);
  const executed = await asExecuted(flow, step, capability, input);
  const task = (dryRun: boolean): Task => ({ ...executed, input: input.copy(), timeoutMs, dryRun });
  if (safe && verdictOn(flow.context, executed) === 'deny') return undefined;
  if (safe && capability.effect !== 'read-only') return capability.dryRun && task(true);

  const held = await clearance(flow.context, executed, 0, requiresApproval);
  if (held === undefined) return task(false);
  await flow.signal(
    step,
    'awaits' in held
      ? { cause: 'asked', approvalId: held.awaits }
      : { cause: 'given-up', error: held.refused },
  );
  return undefined;
}

function leaseOn({ key, claimToken }: Started, { id, leaseMs = DEFAULT_LEASE_MS }: Order): Lease {
  async function hold(context: Context, renew: boolean): Promise<boolean> {
    const flow = await Flow.load(context, id);
    const step = await flow.step(key);
    if (claimToken === null) return !isFinal(flow.run);
    if (step.claimToken !== claimToken) return false;
    if (renew) await flow.signal(step, { cause: 'renewed' }).then(() => flow.save());
    return true;
  }
  return { ms: leaseMs, topic: workflowEvents.topic(id), hold };
}

async function conclude(flow: Flow, task: Started, outcome: Outcome): Promise<void> {
  const { error, interrupted, output } = outcome;
  const step = await flow.step(task.key);
  // This very outcome is stored already, by a commit whose answer was lost.
  if (!task.dryRun && step.claimToken === task.claimToken && isFinal(step)) return;
  await recordOutcome(flow.context, task, outcome);
  if (task.dryRun) return flow.log('step-dry-run', task.key, { ok: error === undefined });
  // It has been reclaimed, decided or cancelled meanwhile, and that stands.
  if (step.claimToken !== task.claimToken) return;
  if (error === undefined) await finishStep(flow, step, storableOutput(output));
  else if (interrupted) await flow.signal(step, { cause: 'interrupted' });
  else {
    const { kind: ownKind = error.kind, retriable = true } =
      (error.kind === 'capability_failed' && error.details) || {};
    const kind = outcome.timedOut ? 'timed-out' : String(ownKind);
    await flow.signal(step, {
      cause: 'attempt-failed',
      error: { kind, message: shortMessage(error) },
      retriable: retriable !== false,
    });
  }
}
