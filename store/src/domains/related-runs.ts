/** Queries on what ties runs together: a family, a concurrency key, and an end that has not reached every step yet. */
import type { Kysely } from 'kysely';
import { lockName } from '../locking.ts';
import { atMost, change, type Row, select } from '../query.ts';
import type { Transaction } from '../transaction.ts';
import { goalIsKept } from '../visibility.ts';
import type { StepState } from './workflow-step.ts';
import type { RunState } from './workflow.ts';

type Db = Kysely<{
  workflowRuns: Row<RunState>;
  workflowSteps: Row<StepState>;
  endedRuns: { workflowRunId: string };
}>;
type Id = { id: string };

/** The functions that have ended and still have open steps, or an undo to begin. */
export const endedRuns = {
  add: change((db: Db, { id }: Id) =>
    db
      .insertInto('endedRuns')
      .values({ workflowRunId: id })
      .onConflict((conflict) => conflict.doNothing()),
  ),
  any: select((db: Db) => db.selectFrom('endedRuns').select('workflowRunId as id').limit(atMost(1))),
  delete: change((db: Db, { id }: Id) => db.deleteFrom('endedRuns').where('workflowRunId', '=', id)),
};

export const concurrencyKeys = {
  /** Before a run takes the key, waits for it, or stops doing either. */
  lock: (tx: Transaction, key: string): Promise<void> => lockName(tx, `key/${key}`),
  /** Of those that wait, it is the one whose turn is next. */
  first: select((db: Db, { key, state }: { key: string; state: 'holds' | 'waits' }) =>
    db
      .selectFrom('workflowRuns')
      .select('id')
      .where('keyState', '=', state)
      .where('concurrencyKey', '=', key)
      .where(goalIsKept('workflowRuns.goalId'))
      .orderBy('priority', 'desc')
      .orderBy('seq')
      .limit(atMost(1)),
  ),
  heldUnderGoal: select((db: Db, { goalId }: { goalId: string }) =>
    db
      .selectFrom('workflowRuns')
      .select('concurrencyKey as key')
      .where('keyState', '=', 'holds')
      .where('goalId', '=', goalId),
  ),
};

/** Each returns one such descendant of a run that is nobody's child, if there is any. */
export const descendants = {
  undoing: select((db: Db, { id }: Id) =>
    db
      .selectFrom('workflowRuns')
      .select('id')
      .where('familyId', '=', id)
      .where('status', 'in', ['failed', 'cancelled'])
      .where('undo', '=', 'pending')
      .limit(atMost(1)),
  ),
  paused: select((db: Db, { id }: Id) =>
    db
      .selectFrom('workflowRuns')
      .select('id')
      .where('familyId', '=', id)
      .where('status', '=', 'paused')
      .limit(atMost(1)),
  ),
  withOpenStep: select((db: Db, { id, status, kind }: Id & Pick<StepState, 'status' | 'kind'>) =>
    db
      .selectFrom('workflowSteps as step')
      .crossJoin('workflowRuns as run')
      .select('run.id')
      .whereRef('run.id', '=', 'step.workflowRunId')
      .where('step.since', 'is not', null)
      .where('step.status', '=', status)
      .where('step.kind', '=', kind)
      .where('run.familyId', '=', id)
      .limit(atMost(1)),
  ),
};
