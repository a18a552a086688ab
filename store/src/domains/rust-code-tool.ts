import { RustCodeTool } from '#protocol';
import { RecordTable } from '../record-table.ts';

export const rustCodeTools = new RecordTable<RustCodeTool>('rustCodeTools', 'Rust tool', RustCodeTool);
