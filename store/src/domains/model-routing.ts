import { ModelRouting } from '#protocol';
import { RecordTable } from '../record-table.ts';

export const modelRoutings = new RecordTable<ModelRouting>('modelRoutings', 'routing record', ModelRouting);
