import { SessionEvent } from '#protocol';
import { LogTable } from '../log-table.ts';
import { goals } from './goal.ts';

export const sessionEvents = new LogTable<SessionEvent>({
  table: 'sessionEvents',
  heads: 'sessionLogs',
  ownerKey: 'goalId',
  owners: goals,
  dto: SessionEvent,
});
