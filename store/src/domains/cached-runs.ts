/**
 * The runs and steps that a transaction has read, kept in step with what it writes. So a transition
 * reads no row twice, and the rows for a whole group of them can be fetched at once.
 */
import type { Kysely } from 'kysely';
import { Columns } from '../columns.ts';
import { type AnyTables, query } from '../query.ts';
import type { Access } from '../record-table.ts';
import { sqlOf, type Transaction } from '../transaction.ts';
import { goalIsKept } from '../visibility.ts';
import { type StepPlace, type StepState, workflowSteps } from './workflow-step.ts';
import { RunState, workflowEvents, workflowRuns } from './workflow.ts';

interface CachedRun {
  run: RunState;
  /** None of its steps is due before this. */
  dueFrom: string | null;
  /** By position. `undefined` where it is known that a step has no row yet. */
  readonly steps: Map<number, StepState | undefined>;
}

/** Where a worker takes its steps from. */
export type Scope = { readonly kind: StepState['kind'] } | { readonly queue: string };

/** The first steps of a scope, in the order in which they can be claimed. */
interface Line {
  readonly steps: StepState[];
  /** No other step of the scope is, or will become, claimable. */
  readonly whole: boolean;
}

const REFILL = 16;

const columns = new Columns<RunState>('workflowRuns', RunState);

const selectRun = query((db: Kysely<AnyTables>, args: [id: string]) => {
  const rowsOf = (table: string): ReturnType<typeof db.selectFrom<string>> =>
    db.selectFrom(table).whereRef('workflowRunId', '=', 'workflowRuns.id');
  const lastSeq = rowsOf('workflowEvents').select(({ fn }) => fn.max('seq').as('seq'));
  const dueFrom = rowsOf('workflowSteps')
    .where('dueAt', 'is not', null)
    .select(({ fn }) => fn.min('dueAt').as('at'));
  return db
    .selectFrom('workflowRuns')
    .select([...columns.names, lastSeq.as('lastSeq'), dueFrom.as('dueFrom')])
    .where('id', '=', args[0])
    .where(goalIsKept('workflowRuns.goalId'));
});

/** Announced when a step of the scope can be started sooner than was known. */
export function claimTopic(scope: Scope): string {
  return 'kind' in scope ? `claimable/${scope.kind}` : `queue/${scope.queue}`;
}

const cachedRun = (tx: Transaction, id: string): CachedRun | undefined =>
  sqlOf(tx).cache.get(`run/${id}`) as CachedRun;
const lineOf = (tx: Transaction, scope: Scope): Line | undefined =>
  sqlOf(tx).cache.get(claimTopic(scope)) as Line;

function cacheRun(tx: Transaction, run: RunState, lastSeq: number, dueFrom: string | null): CachedRun {
  const cached = { run, dueFrom, steps: new Map() };
  sqlOf(tx).cache.set(`run/${run.id}`, cached);
  workflowEvents.noteLastSeq(tx, run.id, lastSeq);
  return cached;
}

function cacheRow(tx: Transaction, tuple: unknown[]): CachedRun {
  const [lastSeq, dueFrom] = tuple.splice(-2) as [number | null, string | null];
  return cacheRun(tx, columns.fromTuple(tuple), lastSeq ?? 0, dueFrom);
}

function reorder(line: Line | undefined, step: StepState): void {
  if (line === undefined) return;
  const { steps, whole } = line;
  const { workflowRunId, position, claimableAt, rank } = step;
  const was = steps.findIndex((one) => one.position === position && one.workflowRunId === workflowRunId);
  if (was >= 0) steps.splice(was, 1);
  if (claimableAt === null) return;
  const next = steps.findIndex(
    (one) => one.rank > rank || (one.rank === rank && (one.claimableAt as string) > claimableAt),
  );
  if (next >= 0) steps.splice(next, 0, step);
  else if (whole) steps.push(step);
}

/** Every write to a run or a step goes through here. */
export const cachedRuns = {
  /** Throws `not_found`. */
  async read({ tx }: Access, id: string): Promise<RunState> {
    const cached = cachedRun(tx, id);
    if (cached) return cached.run;
    const [tuple] = await selectRun.tuples(tx, [id]);
    if (tuple === undefined) throw workflowRuns.notFound(id);
    return cacheRow(tx, tuple).run;
  },

  /** Only an id that the caller chose can be taken, so only then does it wait for the answer. */
  async insert(access: Access, run: RunState, chosenId: boolean): Promise<void> {
    if (chosenId) await workflowRuns.insert(access, run);
    else workflowRuns.sendInsert(sqlOf(access.tx), access.limits, run);
    cacheRun(access.tx, run, 0, null);
  },

  update(access: Access, stored: RunState, changes: Partial<RunState>): RunState {
    const run = workflowRuns.sendUpdate(sqlOf(access.tx), access.limits, stored, changes);
    const cached = cachedRun(access.tx, run.id);
    if (cached) cached.run = cached.run === stored ? run : { ...cached.run, ...changes };
    return run;
  },

  async withdraw(tx: Transaction, runId: string): Promise<void> {
    await workflowSteps.withdraw(tx, { runId });
    sqlOf(tx).cache.clear();
  },

  /** False means that no step is due. True means that a query has to check. */
  mayBeDue(tx: Transaction, id: string, now: string): boolean {
    const dueFrom = cachedRun(tx, id)?.dueFrom;
    return dueFrom === undefined || (dueFrom !== null && dueFrom <= now);
  },

  /** Nothing, for a step that has no row yet. */
  async step(tx: Transaction, place: StepPlace): Promise<StepState | undefined> {
    const steps = cachedRun(tx, place.runId)?.steps;
    return steps?.has(place.position) ? steps.get(place.position) : (await workflowSteps.at(tx, place))[0];
  },

  saveStep(tx: Transaction, step: StepState): void {
    workflowSteps.save(tx, step);
    reorder(lineOf(tx, { kind: step.kind }), step);
    if (step.kind === 'external') reorder(lineOf(tx, { queue: step.channel as string }), step);
    const cached = cachedRun(tx, step.workflowRunId);
    if (cached === undefined) return;
    cached.steps.set(step.position, step);
    if (step.dueAt !== null && (cached.dueFrom === null || step.dueAt < cached.dueFrom))
      cached.dueFrom = step.dueAt;
  },

  /** Across runs, by rank: the steps that have been claimable longest, and then those that will be first. */
  async nextSteps(tx: Transaction, scope: Scope, limit: number): Promise<readonly StepState[]> {
    const line = lineOf(tx, scope);
    if (line && (line.whole || line.steps.length >= limit)) return line.steps.slice(0, limit);
    // A transaction that has used up one line is likely to want more.
    const fetched = Math.max(limit, line ? REFILL : 0);
    const steps = await ('kind' in scope
      ? workflowSteps.nextOfKind(tx, { ...scope, limit: fetched })
      : workflowSteps.nextInQueue(tx, { ...scope, limit: fetched }));
    sqlOf(tx).cache.set(claimTopic(scope), { steps, whole: steps.length < fetched });
    return steps.slice(0, limit);
  },

  /** Returns those that exist. */
  async fetchRuns(tx: Transaction, ids: Iterable<string>): Promise<Map<string, RunState>> {
    const tuples = await selectRun.tuplesForEach(
      tx,
      Array.from(ids, (id): [string] => [id]),
    );
    return new Map(tuples.map((tuple) => cacheRow(tx, tuple)).map(({ run }) => [run.id, run]));
  },

  async fetchSteps(tx: Transaction, places: readonly StepPlace[]): Promise<void> {
    const found = await workflowSteps.atEach(tx, places);
    for (const { runId, position } of places) cachedRun(tx, runId)?.steps.set(position, undefined);
    for (const step of found) cachedRun(tx, step.workflowRunId)?.steps.set(step.position, step);
  },
};
