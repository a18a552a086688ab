import { Evidence, Run, RunEvent } from '#protocol';
import { LogTable } from '../log-table.ts';
import { RecordTable } from '../record-table.ts';
import { runLock } from './workflow.ts';

export const runs = new RecordTable<Run>('runs', 'run', Run);
export const evidence = new RecordTable<Evidence>('evidence', 'evidence', Evidence, {
  lockOf: ({ workflowRunId }) => (workflowRunId === null ? undefined : runLock(workflowRunId)),
});
export const runEvents = new LogTable<RunEvent>({
  table: 'runEvents',
  ownerKey: 'runId',
  owners: runs,
  dto: RunEvent,
});
