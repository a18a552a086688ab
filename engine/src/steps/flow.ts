import { HolonError, type JsonObject, type Trust, type WorkflowEvent } from '#protocol';
import {
  cachedRuns,
  claimTopic,
  type RunState,
  statusOfGoal,
  type StepState,
  workflowEvents,
  workflowRuns,
  workflowSteps,
} from '#store';
import { cancelApprovals } from '../approvals/approvals.ts';
import { lowestTrust } from '../approvals/policy.ts';
import type { Context, NotYet } from '../handlers/context.ts';
import type { DrivenKind } from '../handlers/hooks.ts';
import { requireState } from '../handlers/states.ts';
import { DUE_TOPIC } from '../scheduler/topics.ts';
import { Graph, graphOf } from './graph.ts';
import {
  claimableAt,
  isDriven,
  isFinal,
  isSuspended,
  newStep,
  runAfter,
  type Signal,
  stepAfter,
} from './machine.ts';

const CHANGING = [
  'status',
  'trust',
  'error',
  'endedAt',
  'updatedAt',
  'unfinished',
  'active',
  'goalInactive',
] as const;

export const OPEN_STATUSES = ['running', 'waiting', 'paused'] as const;

export function requireOpen({ run }: Flow): void {
  requireState(workflowRuns.noun, run, OPEN_STATUSES, 'It has ended. Create a new run.');
}

/** Its goal is being deleted, or one of its rows is damaged. Work across runs has to go on without it. */
export function cannotBeLoaded(error: unknown): boolean {
  return error instanceof HolonError && (error.kind === 'not_found' || error.details?.table !== undefined);
}

/**
 * One run within one transaction. It loads only the steps that are asked for, applies the
 * machine's rules in memory, and writes when told to. A read never saves, so it shows
 * what the clock has changed without writing.
 */
export class Flow {
  readonly context: Context;
  readonly graph: Graph;
  #run: RunState;
  #stored: RunState;
  /** The status that the log has told of. */
  #logged: RunState['status'] | null;
  readonly #steps = new Map<number, StepState>();
  readonly #changed = new Set<number>();
  /** The topics of the workers that have something new to look at. */
  readonly #wakes = new Set<string>();
  #allLoaded: boolean;
  #identity: unknown;
  #events: WorkflowEvent[] = [];

  private constructor(context: Context, graph: Graph, run: RunState, isNew: boolean) {
    this.context = context;
    this.graph = graph;
    this.#run = this.#stored = run;
    this.#logged = isNew ? null : run.status;
    this.#allLoaded = isNew;
    if (run.goalId !== null && context.goalIds.at(-1) !== run.goalId) context.goalIds.push(run.goalId);
  }

  /** For a run that has just been inserted, with the steps counted that starting it is about to make active. */
  static ofNew(context: Context, graph: Graph, inserted: RunState): Flow {
    const flow = new Flow(context, graph, inserted, true);
    flow.#run = { ...inserted, active: 0 };
    flow.#logStatus();
    return flow;
  }

  static async asStored(context: Context, source: string | RunState): Promise<Flow> {
    const run = typeof source === 'string' ? await cachedRuns.read(context, source) : source;
    const graph = isDriven(run)
      ? new Graph(run.name, await kindOf(context, run).stepsOf(context, run))
      : await graphOf(context, run.definitionId);
    return new Flow(context, graph, run, false);
  }

  /** The run as it is now: with the leases that have lapsed, the waits that have timed out, and its goal's status. */
  static async load(context: Context, source: string | RunState): Promise<Flow> {
    const flow = await Flow.asStored(context, source);
    const { id, goalId } = flow.run;
    if (isFinal(flow.run)) return flow;
    if (cachedRuns.mayBeDue(context.tx, id, context.now)) {
      for (const step of await workflowSteps.due(context.tx, { runId: id, now: context.now }))
        if (!isFinal(flow.run) && step.kind !== 'wait-timer') await flow.signal(step, { cause: 'clock' });
    }
    if (goalId !== null && !isDriven(flow.run)) await flow.followGoal();
    flow.#logStatus();
    return flow;
  }

  /** What the clock has changed is stored first, so that the caller can query for steps. */
  static async loadToChange(context: Context, id: string): Promise<Flow> {
    const flow = await Flow.load(context, id);
    if (flow.#changed.size > 0) await flow.save();
    return flow;
  }

  static async change<Result>(
    context: Context,
    id: string,
    change: (flow: Flow) => Promise<Result>,
  ): Promise<Result> {
    const flow = await Flow.loadToChange(context, id);
    const result = await change(flow);
    await flow.save();
    return result;
  }

  get run(): RunState {
    return this.#run;
  }

  get topic(): string {
    return workflowEvents.topic(this.#run.id);
  }

  /** Tells this run from a later one with the same id. */
  async identity(): Promise<unknown> {
    return (this.#identity ??= await workflowRuns.identity(this.context, this.#run.id));
  }

  /** Steps start only under an active goal, and a run is cancelled with its goal. */
  async followGoal(): Promise<void> {
    const run = this.#run;
    if (run.goalId === null || isFinal(run)) return;
    const status = await statusOfGoal(this.context, run.goalId);
    if (status === 'cancelled') await this.become({ ...run, status, endedAt: this.context.now });
    else if (run.goalInactive !== (status !== 'active'))
      await this.become({ ...run, goalInactive: !run.goalInactive });
  }

  step(key: string): Promise<StepState> {
    return this.stepAt(this.graph.positionOf(key));
  }

  /** `stored` spares the query, where the caller has read the row or knows that there is none. */
  async stepAt(position: number, stored?: readonly StepState[]): Promise<StepState> {
    const known = this.#steps.get(position);
    if (known) return known;
    const runId = this.#run.id;
    const row =
      stored || this.#allLoaded ? stored?.[0] : await cachedRuns.step(this.context.tx, { runId, position });
    const step = row ?? newStep(runId, position, this.graph.spec({ position }));
    this.#steps.set(position, step);
    return step;
  }

  async allSteps(): Promise<StepState[]> {
    const runId = this.#run.id;
    for (const step of this.#allLoaded ? [] : await workflowSteps.all(this.context.tx, { runId }))
      if (!this.#steps.has(step.position)) this.#steps.set(step.position, step);
    this.#allLoaded = true;
    return this.graph.steps.map(
      (spec, position) => this.#steps.get(position) ?? newStep(runId, position, spec),
    );
  }

  /** How long until the clock alone may change something. */
  async nextChangeInMs(): Promise<number | undefined> {
    const { tx, now } = this.context;
    const [next] = await workflowSteps.nextDue(tx, { runId: this.#run.id, now });
    return next && Date.parse(next.dueAt as string) - Date.parse(now);
  }

  /** For a handler that waits for this run's next change. */
  async notYet<Result>(result: Result): Promise<Result | NotYet<Result>> {
    return this.context.notYet(result, { topic: this.topic, inMs: await this.nextChangeInMs() });
  }

  async signal(before: StepState, signal: Signal): Promise<StepState> {
    const { now } = this.context;
    const after = this.#put(stepAfter(this.graph.spec(before), before, signal, now));
    if (isDriven(this.#run)) {
      if (!signal.cause.startsWith('clock'))
        await kindOf(this.context, this.#run).onStep(this.context, this.#run, after);
    } else if (after.status !== before.status) {
      this.log('step-status', after.key, changeOf(before, after, signal));
    }
    await this.become(
      runAfter(this.#run, before, after, signal.cause === 'clock' ? (before.dueAt as string) : now),
    );
    return after;
  }

  async become(run: RunState): Promise<void> {
    const previous = this.#run;
    this.#run = run;
    const ends = isFinal(run) && !isFinal(previous) && run.unfinished > 0;
    if (!ends && isSuspended(run) === isSuspended(previous)) return;
    if (!ends) this.#wakes.add(this.topic);
    for (const step of await this.allSteps()) {
      if (isFinal(step)) continue;
      if (ends) await this.signal(step, { cause: 'run-ended' });
      else if (claimableAt(run, step) !== step.claimableAt) this.#put(step);
    }
  }

  /** A run is trusted no more than the least trusted thing that it has taken in. */
  consume(trust: Trust): void {
    if (lowestTrust([this.#run.trust, trust]) !== this.#run.trust) this.#run = { ...this.#run, trust };
  }

  log(kind: WorkflowEvent['kind'], stepKey: string | null, payload: JsonObject): void {
    this.#events.push({
      workflowRunId: this.#run.id,
      seq: 0,
      kind,
      stepKey,
      payload,
      createdAt: this.context.now,
    });
  }

  async save(): Promise<void> {
    const { context } = this;
    this.#logStatus();
    for (const position of this.#changed)
      cachedRuns.saveStep(context.tx, this.#steps.get(position) as StepState);
    for (const topic of this.#wakes) context.tx.announce(topic);
    this.#changed.clear();
    this.#wakes.clear();
    if (this.#events.length > 0) await workflowEvents.append(context, this.#run.id, this.#events);
    this.#events = [];

    const [stored, run] = [this.#stored, this.#run];
    if (run === stored) return;
    // Only what differs, since setting a column rewrites its indexes even to the same value.
    const changes: JsonObject = {};
    for (const field of CHANGING) if (run[field] !== stored[field]) changes[field] = run[field];
    if (Object.keys(changes).length === 0) return;
    if (isFinal(run) && run.unfinished > 0) await cancelApprovals(context, { workflowRunId: run.id });
    this.#run = this.#stored = cachedRuns.update(context, stored, changes);
  }

  #put(step: StepState): StepState {
    const at = claimableAt(this.#run, step);
    if (at !== null && (step.claimableAt === null || at < step.claimableAt)) {
      this.#wakes.add(claimTopic({ kind: step.kind }));
      if (step.channel !== null) this.#wakes.add(claimTopic({ queue: step.channel }));
    }
    if (
      (step.dueAt !== null && step.status !== 'running') ||
      (step.kind === 'capability' && step.status === 'ready')
    )
      this.#wakes.add(DUE_TOPIC);
    const indexed = at === step.claimableAt ? step : { ...step, claimableAt: at };
    this.#steps.set(step.position, indexed);
    this.#changed.add(step.position);
    return indexed;
  }

  /** Once for each change as a whole: between one step's end and the next one's start, a run is not waiting. */
  #logStatus(): void {
    const { status, error } = this.#run;
    if (status === this.#logged) return;
    this.log('run-status', null, { status, previousStatus: this.#logged, ...(error && { error }) });
    if (this.#logged !== null) this.#run = { ...this.#run, updatedAt: this.#run.endedAt ?? this.context.now };
    this.#logged = status;
  }
}

function kindOf({ services }: Context, { kind }: RunState): DrivenKind<Context> {
  return services.features.find(({ runKinds }) => runKinds?.[kind])?.runKinds?.[kind] as DrivenKind<Context>;
}

function changeOf(before: StepState, after: StepState, signal: Signal): JsonObject {
  const byClock =
    before.status === 'running' ? 'lease-lapsed' : before.status === 'pending' ? 'retry-due' : 'timed-out';
  const cause = signal.cause === 'clock' ? byClock : signal.cause;
  const change: JsonObject = { status: after.status, previousStatus: before.status, cause };
  if (after.attempts > 0) change.attempt = after.attempts;
  if (signal.cause === 'claimed') change.workerId = signal.workerId;
  if (after.error && after.error !== before.error) change.error = after.error;
  return change;
}
