/**
 * The runs and steps that a transaction has read, kept in step with what it writes. So a transition
 * reads no row twice, and the rows for a whole group of them can be fetched at once. Beside other
 * writers, a run is here only while the transaction has its lock.
 */
import type { Kysely, SelectQueryBuilder } from 'kysely';
import type { Goal } from '#protocol';
import { selectForEach } from '../batches.ts';
import { Columns } from '../columns.ts';
import { readLocked } from '../locking.ts';
import { type AnyTables, query } from '../query.ts';
import type { Access } from '../record-table.ts';
import { sqlOf, type Transaction } from '../transaction.ts';
import { goalIsKept } from '../visibility.ts';
import { noteStatusOfGoal } from './goal.ts';
import { knownLines } from './known-lines.ts';
import { type StepPlace, type StepState, workflowSteps } from './workflow-step.ts';
import { runLock, RunState, workflowEvents, workflowRuns } from './workflow.ts';

interface CachedRun {
  run: RunState;
  /** None of its steps is due before this. */
  dueFrom: string | null;
  /** By position, and a function's by key too. `undefined` where it is known that a step has no row yet. */
  readonly steps: Map<number | string, StepState | undefined>;
}

/** What a worker waits on for its steps. */
export type Scope = { readonly kind: StepState['kind'] } | { readonly queue: string };

const columns = new Columns<RunState>('workflowRuns', RunState);
const ID_AT = columns.names.indexOf('id');

function selecting(db: Kysely<AnyTables>, args: [id: string]): SelectQueryBuilder<AnyTables, string, object> {
  const rowsOf = (table: string): ReturnType<typeof db.selectFrom<string>> =>
    db.selectFrom(table).whereRef('workflowRunId', '=', 'workflowRuns.id');
  const lastSeq = rowsOf('workflowEvents').select(({ fn }) => fn.max('seq').as('seq'));
  const dueFrom = rowsOf('workflowSteps')
    .where('dueAt', 'is not', null)
    .select(({ fn }) => fn.min('dueAt').as('at'));
  const goalStatus = db
    .selectFrom('goals')
    .select('goals.status')
    .whereRef('goals.id', '=', 'workflowRuns.goalId');
  return db
    .selectFrom('workflowRuns')
    .select([...columns.names, lastSeq.as('lastSeq'), dueFrom.as('dueFrom'), goalStatus.as('goalStatus')])
    .where('id', '=', args[0])
    .where(goalIsKept('workflowRuns.goalId'));
}
const selectRun = query(selecting);
const selectRuns = selectForEach(['text'], selecting);

/** Announced when a step of the scope can be started sooner than was known. */
export function claimTopic(scope: Scope): string {
  return 'kind' in scope ? `claimable/${scope.kind}` : `queue/${scope.queue}`;
}

const cachedRun = (tx: Transaction, id: string): CachedRun | undefined =>
  sqlOf(tx).cache.get(`run/${id}`) as CachedRun;

function cacheRun(tx: Transaction, run: RunState, lastSeq: number, dueFrom: string | null): CachedRun {
  const cached = { run, dueFrom, steps: new Map() };
  sqlOf(tx).cache.set(`run/${run.id}`, cached);
  workflowEvents.noteLastSeq(tx, run.id, lastSeq);
  return cached;
}

function cacheRow(tx: Transaction, tuple: unknown[]): CachedRun {
  const [lastSeq, dueFrom, goalStatus] = tuple.splice(-3) as [number | null, string | null, Goal['status']];
  const run = columns.fromTuple(tuple);
  if (run.goalId !== null) noteStatusOfGoal(tx, run.goalId, goalStatus);
  return cacheRun(tx, run, lastSeq ?? 0, dueFrom);
}

function cacheStep({ steps }: CachedRun, step: StepState): void {
  steps.set(step.position, step);
  if (step.revision !== null) steps.set(step.key, step);
}

/** Every write to a run or a step goes through here. */
export const cachedRuns = {
  /** Throws `not_found`. */
  async read({ tx }: Access, id: string): Promise<RunState> {
    const cached = cachedRun(tx, id);
    if (cached) return cached.run;
    const [tuple] = await readLocked(tx, workflowRuns.table, id, () => selectRun.tuples(tx, [id]));
    if (tuple === undefined) throw workflowRuns.notFound(id);
    return cacheRow(tx, tuple).run;
  },

  /** One that has been fetched or read. */
  peek: (tx: Transaction, id: string): RunState | undefined => cachedRun(tx, id)?.run,

  async find(access: Access, id: string): Promise<RunState | undefined> {
    if (sqlOf(access.tx).locks?.isAbsent(runLock(id))) return undefined;
    return cachedRuns.peek(access.tx, id) ?? workflowRuns.find(access, { id });
  },

  /** Only an id that the caller chose can be taken. If another takes it at this very moment, the unique index fails one of them. */
  async insert(access: Access, run: RunState, chosenId: boolean): Promise<void> {
    const { locks } = sqlOf(access.tx);
    const mayBeTaken =
      chosenId && (locks === undefined || (await locks.requireRow(workflowRuns.table, run.id)));
    if (mayBeTaken) await workflowRuns.insert(access, run);
    else workflowRuns.sendInsert(access, run);
    cacheRun(access.tx, run, 0, null);
  },

  update(access: Access, stored: RunState, changes: Partial<RunState>): RunState {
    const run = workflowRuns.sendUpdate(access, stored, changes);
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

  /** Of a function. */
  async namedStep(tx: Transaction, runId: string, key: string): Promise<StepState | undefined> {
    const steps = cachedRun(tx, runId)?.steps;
    return steps?.has(key) ? steps.get(key) : (await workflowSteps.named(tx, { runId, key }))[0];
  },

  saveStep(tx: Transaction, step: StepState): void {
    workflowSteps.save(tx, step);
    knownLines.noteSaved(tx, step);
    const cached = cachedRun(tx, step.workflowRunId);
    if (cached === undefined) return;
    cacheStep(cached, step);
    if (step.dueAt !== null && (cached.dueFrom === null || step.dueAt < cached.dueFrom))
      cached.dueFrom = step.dueAt;
  },

  /**
   * In one round trip: locks and reads the runs that no other writer has, and reads these steps of them or of
   * runs that it has already. Returns the steps that were found by position.
   */
  async fetch(
    tx: Transaction,
    runIds: readonly string[],
    places: readonly [runId: string, position: number][],
    names: readonly [runId: string, key: string][] = [],
  ): Promise<StepState[]> {
    const missing = [...new Set(runIds)].filter((id) => !cachedRun(tx, id));
    const known = new Set([...places, ...names].map(([id]) => id).filter((id) => cachedRun(tx, id)));
    const [held, rows, placed, named] = await Promise.all([
      sqlOf(tx).locks?.tryRows(workflowRuns.table, missing),
      selectRuns(
        tx,
        missing.map((id) => [id]),
      ),
      workflowSteps.atEach(tx, places),
      workflowSteps.namedEach(tx, names),
    ]);
    for (const tuple of rows) {
      const id = tuple[ID_AT] as string;
      if (!held?.has(id)) continue;
      known.add(id);
      if (!cachedRun(tx, id)) cacheRow(tx, tuple);
    }
    const runOf = (id: string): CachedRun | undefined => (known.has(id) ? cachedRun(tx, id) : undefined);
    for (const [id, which] of [...places, ...names]) runOf(id)?.steps.set(which, undefined);
    for (const step of [...placed, ...named]) {
      const cached = runOf(step.workflowRunId);
      if (cached) cacheStep(cached, step);
    }
    return placed;
  },
};
