import type { Kysely } from 'kysely';
import { ModelRouting } from '#protocol';
import { type Row, select } from '../query.ts';
import { RecordTable } from '../record-table.ts';

export const modelRoutings = new RecordTable<ModelRouting>('modelRoutings', 'routing record', ModelRouting);

/** The goals that have a model call with this key. The one that had it first has the lowest seq. */
export const goalsWithModelCall = select(
  (db: Kysely<{ modelRoutings: Row<ModelRouting> }>, args: { sourceKey: string }) =>
    db.selectFrom('modelRoutings').select(['goalId', 'seq']).where('sourceKey', '=', args.sourceKey),
);
