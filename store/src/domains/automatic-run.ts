/** The open runs of the goals that go from end to end by themselves, which the host's scheduler executes. */
import {
  type Expression,
  type Generated,
  type Kysely,
  type SelectQueryBuilder,
  sql,
  type SqlBool,
} from 'kysely';
import type { Goal, Run } from '#protocol';
import { atMost, change, type Query, query, type Row, select } from '../query.ts';
import type { Transaction } from '../transaction.ts';

interface Tables {
  runs: Row<Run>;
  goals: Row<Goal>;
  /** The runs for which something has changed since the scheduler last took them. */
  dueRuns: { seq: Generated<number>; runId: string };
}
type Db = Kysely<Tables>;
type Field = 'id' | 'planId' | 'goalId';

function automatic(db: Db): SelectQueryBuilder<Tables, 'runs', object> {
  return db
    .selectFrom('runs')
    .where((eb) =>
      eb.exists(
        eb
          .selectFrom('goals')
          .select('goals.id')
          .whereRef('goals.id', '=', 'runs.goalId')
          .where('autoEndToEnd', '=', 1)
          .where('goals.status', '=', 'active'),
      ),
    );
}

type Machine = { machine: string | null };

function isNotElsewhere(runId: string, { machine }: Machine): Expression<SqlBool> {
  return sql`not exists (select 1 from "runs" own, "goals", "workspaces" where own."id" = ${sql.ref(runId)} and "goals"."id" = own."goalId"
    and "workspaces"."id" = "goals"."workspaceId" and "machine" <> coalesce(${machine}, ''))`;
}

const markingBy = (field: Field): Query<[value: string]> =>
  query((db: Db, args: [value: string]) =>
    db
      .insertInto('dueRuns')
      .columns(['runId'])
      .expression(automatic(db).select('id').where(field, '=', args[0]).where('endedAt', 'is', null))
      .onConflict((conflict) => conflict.doNothing()),
  );
const marking = { id: markingBy('id'), planId: markingBy('planId'), goalId: markingBy('goalId') };

export const automaticRuns = {
  /** Marks the runs with this value in that field as due. Returns how many were not due before. */
  markDue: async (tx: Transaction, field: Field, value: string): Promise<number> =>
    marking[field].run(tx, [value]),
  /** This and `open` leave out the runs whose workspace is on another machine. */
  due: select((db: Db, args: Machine & { limit: number }) =>
    db
      .selectFrom('dueRuns')
      .select('runId')
      .where(isNotElsewhere('dueRuns.runId', args))
      .orderBy('seq')
      .limit(atMost(args.limit)),
  ),
  clearDue: change((db: Db, { runId }: { runId: string }) =>
    db.deleteFrom('dueRuns').where('runId', '=', runId),
  ),
  /** In the order of their creation, due or not. */
  open: select((db: Db, { afterSeq, limit, machine }: Machine & { afterSeq: number; limit: number }) =>
    automatic(db)
      .select(['id', 'seq'])
      .where('status', 'in', ['queued', 'running', 'waiting'])
      .where('seq', '>', afterSeq)
      .where(isNotElsewhere('runs.id', { machine }))
      .orderBy('seq')
      .limit(atMost(limit)),
  ),
};
