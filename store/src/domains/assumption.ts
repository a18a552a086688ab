import { Assumption } from '#protocol';
import { RecordTable } from '../record-table.ts';

export const assumptions = new RecordTable<Assumption>('assumptions', 'assumption', Assumption);
