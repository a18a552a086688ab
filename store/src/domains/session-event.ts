import { SessionEvent } from '#protocol';
import { LogTable } from '../log-table.ts';
import { goals } from './goal.ts';

export const sessionEvents = new LogTable<SessionEvent>({
  table: 'sessionEvents',
  ownerKey: 'goalId',
  owners: goals,
  dto: SessionEvent,
});
