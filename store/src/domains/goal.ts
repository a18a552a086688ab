import type { Kysely } from 'kysely';
import { ChildLane, Goal, SessionEvent, Steering, Workspace } from '#protocol';
import { LogTable } from '../log-table.ts';
import { atMost, change, select } from '../query.ts';
import { type Access, RecordTable } from '../record-table.ts';
import { sqlOf, type Transaction } from '../transaction.ts';

export const goals = new RecordTable<Goal>('goals', 'goal', Goal);

const statusKey = (id: string): string => `goal-status/${id}`;

/** Read once in a transaction, since each of the goal's runs asks. Throws `not_found`. */
export async function statusOfGoal(access: Access, id: string): Promise<Goal['status']> {
  const { cache } = sqlOf(access.tx);
  if (!cache.has(statusKey(id))) cache.set(statusKey(id), await goals.readField(access, id, 'status'));
  return cache.get(statusKey(id)) as Goal['status'];
}

/** Spares `statusOfGoal` its query. */
export function noteStatusOfGoal(tx: Transaction, id: string, status: Goal['status']): void {
  sqlOf(tx).cache.set(statusKey(id), status);
}

export function setGoalStatus(
  access: Access,
  goal: Goal,
  changes: Pick<Goal, 'status' | 'updatedAt'>,
): Promise<Goal> {
  sqlOf(access.tx).cache.delete(statusKey(goal.id));
  return goals.update(access, goal, changes);
}

interface Change {
  goalId: string;
  /** The goal's workflow runs up to this one have followed. */
  afterSeq: number;
}
type Db = Kysely<{ changedGoals: Change; deletedGoals: { goalId: string } }>;

/** The goals whose new status has not reached all their runs yet. */
export const changedGoals = {
  find: select((db: Db, { goalId }: Pick<Change, 'goalId'>) =>
    db.selectFrom('changedGoals').select('afterSeq').where('goalId', '=', goalId),
  ),
  set: change((db: Db, { goalId, afterSeq }: Change) =>
    db
      .insertInto('changedGoals')
      .values({ goalId, afterSeq })
      .onConflict((conflict) => conflict.column('goalId').doUpdateSet({ afterSeq })),
  ),
  delete: change((db: Db, { goalId }: Pick<Change, 'goalId'>) =>
    db.deleteFrom('changedGoals').where('goalId', '=', goalId),
  ),
};

/** One goal whose deletion, or change of status, has work left. */
export const unfinishedGoal = select((db: Db) =>
  db
    .selectFrom('deletedGoals')
    .select('goalId')
    .unionAll(db.selectFrom('changedGoals').select('goalId'))
    .limit(atMost(1)),
);

export const workspaces = new RecordTable<Workspace>('workspaces', 'workspace', Workspace);

export const childLanes = new RecordTable<ChildLane>('childLanes', 'child lane', ChildLane);

export const steerings = new RecordTable<Steering>('steerings', 'steering message', Steering);

export const sessionEvents = new LogTable<SessionEvent>({
  table: 'sessionEvents',
  ownerKey: 'goalId',
  owners: goals,
  dto: SessionEvent,
});
