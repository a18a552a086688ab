import { Workspace } from '#protocol';
import { RecordTable } from '../record-table.ts';

export const workspaces = new RecordTable<Workspace>('workspaces', 'workspace', Workspace);
