import type { Kysely } from 'kysely';
import * as Type from 'typebox';
import { Callback, Schedule } from '#protocol';
import { atMost, type Row, select } from '../query.ts';
import { RecordTable } from '../record-table.ts';
import { goalIsKept } from '../visibility.ts';

export const schedules = new RecordTable<Schedule>('schedules', 'schedule', Schedule);

const StoredCallback = Type.Object({ ...Callback.properties, tokenHash: Type.String() });
export const callbacks = new RecordTable<Type.Static<typeof StoredCallback>>(
  'callbacks',
  'callback',
  StoredCallback,
);

export const nextSchedules = select(
  (db: Kysely<{ schedules: Row<Schedule> }>, { limit }: { limit: number }) =>
    db
      .selectFrom('schedules')
      .select(['id', 'nextRunAt'])
      .where('nextRunAt', 'is not', null)
      .where(goalIsKept('schedules.goalId'))
      .orderBy('nextRunAt')
      .limit(atMost(limit)),
);
