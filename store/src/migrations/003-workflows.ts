import type { Kysely } from 'kysely';
import { index, integer, listedBy, mayBeOwnedBy, ownedBy, recordTable, text } from './schema-builder.ts';

export async function workflows(db: Kysely<unknown>): Promise<void> {
  await recordTable(db, 'workflowDefinitions')
    .$call(text('name', 'hash', 'metadata?', 'steps'))
    .execute();
  await listedBy(db, 'workflowDefinitions', 'name');

  await recordTable(db, 'workflowRuns')
    .$call(mayBeOwnedBy('goalId', 'goals'))
    .$call(integer('unfinished', 'active'))
    .$call(text('updatedAt', 'endedAt?', 'status', 'definitionId', 'name', 'trust', 'root'))
    .$call(text('error?', 'policy?', 'metadata?'))
    .execute();
  await listedBy(db, 'workflowRuns', 'definitionId', 'status');
  await index(db, 'workflowRuns', ['goalId', 'seq'], { whereSet: 'goalId' });

  await db.schema
    .createTable('workflowSteps')
    .$call(ownedBy('workflowRunId', 'workflowRuns'))
    .$call(integer('position', 'unmet', 'attempts', 'failures', 'reclaims', 'repeatable', 'leaseMs'))
    .$call(integer('wireBytes'))
    .$call(text('key', 'kind', 'channel?', 'status', 'since?', 'dueAt?', 'claimableAt?'))
    .$call(text('claimToken?', 'workerId?', 'approvalId?', 'error?'))
    .execute();
  await index(db, 'workflowSteps', ['workflowRunId', 'position'], { unique: true });
  // The rest hold open steps only, so that finished runs make no query slower.
  for (const [whereSet, ...columns] of [
    ['since', 'workflowRunId', 'status', 'kind', 'position'],
    ['since', 'status', 'kind'],
    ['dueAt', 'workflowRunId', 'dueAt'],
    ['dueAt', 'kind', 'dueAt'],
    ['claimableAt', 'kind', 'claimableAt'],
    ['claimableAt', 'channel', 'claimableAt'],
  ]) {
    await index(db, 'workflowSteps', columns, { whereSet });
  }

  await db.schema
    .createTable('workflowValues')
    .$call(ownedBy('workflowRunId', 'workflowRuns'))
    .$call(text('stepKey', 'value'))
    .execute();
  await index(db, 'workflowValues', ['workflowRunId', 'stepKey'], { unique: true });

  await db.schema
    .createTable('workflowEvents')
    .$call(ownedBy('workflowRunId', 'workflowRuns'))
    .$call(integer('seq', 'wireBytes'))
    .$call(text('createdAt', 'kind', 'stepKey?', 'payload'))
    .execute();
  await index(db, 'workflowEvents', ['workflowRunId', 'seq'], { unique: true });

  await recordTable(db, 'keptEvents')
    .$call(ownedBy('workflowRunId', 'workflowRuns'))
    .$call(text('type', 'stepKey?', 'trust', 'envelope'))
    .execute();
  await listedBy(db, 'keptEvents', 'workflowRunId');
}
