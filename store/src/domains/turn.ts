import { type Kysely, sql } from 'kysely';
import { type SessionEvent, Turn, type WorkStatus } from '#protocol';
import { atMost, query, type Row } from '../query.ts';
import { type Access, RecordTable } from '../record-table.ts';

export const turns = new RecordTable<Turn>('turns', 'turn', Turn);

// An imported turn may lack its end, and is still no open work.
// Spelled out, because a partial index is used only by a query that repeats its condition.
const openByStatus = query((db: Kysely<{ turns: Row<Turn> }>) =>
  db
    .selectFrom('turns')
    .select(({ fn }) => ['status', fn.countAll<number>().as('count')])
    .where('status', 'in', [sql.lit<WorkStatus>('running'), sql.lit<WorkStatus>('waiting')])
    .where('source', 'is', null)
    .groupBy('status'),
);

export async function countOpenTurns({ tx }: Access): Promise<{ running: number; waiting: number }> {
  const rows = await openByStatus.rows(tx, {});
  const of = (status: WorkStatus): number => rows.find((row) => row.status === status)?.count ?? 0;
  return { running: of('running'), waiting: of('waiting') };
}

type WithEvents = { turns: Row<Turn>; sessionEvents: Row<SessionEvent> };

/** Each running turn, with the time of the goal's latest event, which is all that its agent has to show. */
export const runningTurns = query((db: Kysely<WithEvents>) =>
  db
    .selectFrom('turns')
    .select((eb) => [
      'id',
      'goalId',
      eb
        .selectFrom('sessionEvents')
        .select('sessionEvents.createdAt')
        .whereRef('sessionEvents.goalId', '=', 'turns.goalId')
        .orderBy('sessionEvents.seq', 'desc')
        .limit(atMost(1))
        .as('heardAt'),
    ])
    .where('status', 'in', [sql.lit<WorkStatus>('running'), sql.lit<WorkStatus>('waiting')])
    .where('source', 'is', null)
    .where('status', '=', sql.lit<WorkStatus>('running')),
);

export const trustsOfGoal = query((db: Kysely<WithEvents>, { goalId }: { goalId: string }) =>
  db.selectFrom('turns').select('trust').where('goalId', '=', goalId),
);
