import type { Kysely } from 'kysely';
import { ExecutionApproval } from '#protocol';
import { query, type Row } from '../query.ts';
import { RecordTable } from '../record-table.ts';

export const approvals = new RecordTable<ExecutionApproval>('approvals', 'approval', ExecutionApproval);

/** Reads work out expiry by themselves. This only keeps the expired from piling up among the pending. */
export const markExpiredApprovals = query(
  (db: Kysely<{ approvals: Row<ExecutionApproval> }>, { now }: { now: string }) =>
    db
      .updateTable('approvals')
      .set({ status: 'expired' })
      .where('status', '=', 'pending')
      .where('expiresAt', '<=', now),
);
