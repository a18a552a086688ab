import { Goal } from '#protocol';
import { RecordTable } from '../record-table.ts';

export const goals = new RecordTable<Goal>('goals', 'goal', Goal);
