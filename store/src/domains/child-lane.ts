import { ChildLane } from '#protocol';
import { RecordTable } from '../record-table.ts';

export const childLanes = new RecordTable<ChildLane>('childLanes', 'child lane', ChildLane);
