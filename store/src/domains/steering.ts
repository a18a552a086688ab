import { Steering } from '#protocol';
import { RecordTable } from '../record-table.ts';

export const steerings = new RecordTable<Steering>('steerings', 'steering message', Steering);
