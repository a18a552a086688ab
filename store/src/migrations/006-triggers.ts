import type { Kysely } from 'kysely';
import { index, listedBy, mayBeOwnedBy, ownedBy, recordTable, text } from './schema-builder.ts';

export async function triggers(db: Kysely<unknown>): Promise<void> {
  await recordTable(db, 'schedules')
    .$call(mayBeOwnedBy('goalId', 'goals'))
    .$call(text('definitionId', 'cron', 'timeZone', 'nextRunAt?', 'lastWorkflowRunId?', 'root', 'policy?'))
    .$call(text('input?', 'metadata?'))
    .execute();
  await listedBy(db, 'schedules', 'goalId', 'nextRunAt');

  await recordTable(db, 'callbacks')
    .$call(ownedBy('workflowRunId', 'workflowRuns'))
    .$call(text('tokenHash', 'status', 'eventType', 'expiresAt?', 'metadata?'))
    .execute();
  await listedBy(db, 'callbacks', 'workflowRunId');
  await index(db, 'callbacks', ['tokenHash'], { unique: true });
}
