import type { Kysely } from 'kysely';
import * as Type from 'typebox';
import { Callback, type Goal, type Run, Schedule } from '#protocol';
import { atMost, query, type Row } from '../query.ts';
import { RecordTable } from '../record-table.ts';

export const schedules = new RecordTable<Schedule>('schedules', 'schedule', Schedule);

const StoredCallback = Type.Object({ ...Callback.properties, tokenHash: Type.String() });
export const callbacks = new RecordTable<Type.Static<typeof StoredCallback>>(
  'callbacks',
  'callback',
  StoredCallback,
);

export const nextSchedules = query((db: Kysely<{ schedules: Row<Schedule> }>, { limit }: { limit: number }) =>
  db
    .selectFrom('schedules')
    .select(['id', 'nextRunAt'])
    .where('nextRunAt', 'is not', null)
    .orderBy('nextRunAt')
    .limit(atMost(limit)),
);

/** The open runs of the goals that go from end to end by themselves. */
export const automaticRuns = query((db: Kysely<{ runs: Row<Run>; goals: Row<Goal> }>) =>
  db
    .selectFrom('runs')
    .select('id')
    .where('status', 'in', ['queued', 'running', 'waiting'])
    .where((eb) =>
      eb.exists(
        eb
          .selectFrom('goals')
          .select('goals.id')
          .whereRef('goals.id', '=', 'runs.goalId')
          .where('autoEndToEnd', '=', 1)
          .where('goals.status', '=', 'active'),
      ),
    ),
);
