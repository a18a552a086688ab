import * as Type from 'typebox';
import { Evidence, Run, RunEvent } from '#protocol';
import { LogTable } from '../log-table.ts';
import { RecordTable } from '../record-table.ts';

export const runs = new RecordTable<Run>('runs', 'run', Run);
export const evidence = new RecordTable<Evidence>('evidence', 'evidence', Evidence);
export const runEvents = new LogTable<RunEvent>({
  table: 'runEvents',
  ownerKey: 'runId',
  owners: runs,
  dto: RunEvent,
});

/** One real execution of a step. It is stored before the step starts, so a crash leaves it `running`. */
const Attempt = Type.Object({
  id: Type.String(),
  goalId: Type.String(),
  runId: Type.String(),
  stepId: Type.String(),
  status: Type.Unsafe<'running' | 'succeeded' | 'failed' | 'abandoned'>({ type: 'string' }),
  capability: Type.String(),
  idempotent: Type.Boolean(),
  leaseExpiresAt: Type.String(),
  createdAt: Type.String(),
});
export type Attempt = Type.Static<typeof Attempt>;

export const attempts = new RecordTable<Attempt>('attempts', 'attempt', Attempt);
