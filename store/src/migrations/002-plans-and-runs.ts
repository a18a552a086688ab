import type { Kysely } from 'kysely';
import type { Dialect } from '../driver.ts';
import { index, integer, listedBy, mayBeOwnedBy, ownedBy, recordTable, text } from './schema-builder.ts';

export async function plansAndRuns(db: Kysely<unknown>, dialect: Dialect): Promise<void> {
  await planning(db);
  await skills(db);
  await execution(db);
  await recall(db);
  await dialect.createSearchIndex(db);
}

async function planning(db: Kysely<unknown>): Promise<void> {
  await recordTable(db, 'plans')
    .$call(ownedBy('goalId', 'goals'))
    .$call(integer('version'))
    .$call(text('updatedAt', 'status', 'parentPlanId?', 'title', 'description?', 'metadata?'))
    .execute();
  await listedBy(db, 'plans', 'goalId', 'status');

  await recordTable(db, 'planSteps')
    .$call(ownedBy('planId', 'plans'))
    .$call(
      text(
        'goalId',
        'updatedAt',
        'status',
        'key',
        'capability?',
        'dependsOn',
        'title',
        'description?',
        'input?',
        'metadata?',
      ),
    )
    .execute();
  await listedBy(db, 'planSteps', 'planId');

  await recordTable(db, 'planReviews')
    .$call(ownedBy('planId', 'plans'))
    .$call(integer('planVersion'))
    .$call(text('goalId', 'reviewer', 'decision', 'comment?', 'metadata?'))
    .execute();
  await listedBy(db, 'planReviews', 'planId');

  await recordTable(db, 'planApprovalRequests')
    .$call(ownedBy('planId', 'plans'))
    .$call(integer('planVersion'))
    .$call(integer('approvals'))
    .$call(integer('requiredApprovals'))
    .$call(text('goalId', 'updatedAt', 'status', 'planStatus', 'reviewers?', 'metadata?'))
    .execute();
  await listedBy(db, 'planApprovalRequests', 'planId');

  await recordTable(db, 'questions')
    .$call(ownedBy('goalId', 'goals'))
    .$call(integer('blocking'))
    .$call(text('updatedAt', 'status', 'text', 'options?', 'answer?', 'metadata?'))
    .execute();
  await listedBy(db, 'questions', 'goalId', 'status');

  await recordTable(db, 'assumptions')
    .$call(ownedBy('goalId', 'goals'))
    .$call(text('updatedAt', 'status', 'text', 'metadata?'))
    .execute();
  await listedBy(db, 'assumptions', 'goalId');
}

async function skills(db: Kysely<unknown>): Promise<void> {
  await recordTable(db, 'skillSources')
    .addColumn('discovered', 'integer')
    .$call(text('updatedAt', 'kind', 'location', 'problems', 'metadata?'))
    .execute();
  await index(db, 'skillSources', ['kind', 'location'], { unique: true });

  await recordTable(db, 'skillDefinitions')
    .$call(
      text(
        'sourceId?',
        'format',
        'name',
        'location?',
        'description?',
        'capabilities',
        'instructions?',
        'metadata?',
      ),
    )
    .execute();
  await listedBy(db, 'skillDefinitions', 'sourceId');

  await recordTable(db, 'capabilityBindings')
    .$call(integer('supportsDryRun'))
    .$call(text('capability', 'skillDefinitionId', 'effect', 'dryRunArgs?', 'metadata?'))
    .execute();

  await recordTable(db, 'storedCapabilities')
    .$call(text('skillDefinitionId', 'binding?', 'definition'))
    .execute();
}

async function execution(db: Kysely<unknown>): Promise<void> {
  await recordTable(db, 'runs')
    .$call(ownedBy('goalId', 'goals'))
    .$call(
      text(
        'planId',
        'updatedAt',
        'endedAt?',
        'status',
        'trust',
        'error?',
        'waitingFor',
        'policy?',
        'metadata?',
      ),
    )
    .execute();
  await listedBy(db, 'runs', 'goalId', 'planId', 'status');

  await db.schema
    .createTable('runEvents')
    .$call(ownedBy('runId', 'runs'))
    .$call(integer('seq'))
    .$call(integer('wireBytes'))
    .$call(text('goalId', 'createdAt', 'tier', 'kind', 'payload'))
    .execute();
  await index(db, 'runEvents', ['runId', 'seq'], { unique: true });

  await recordTable(db, 'attempts')
    .$call(ownedBy('goalId', 'goals'))
    .$call(integer('idempotent'))
    .$call(text('runId', 'stepId', 'status', 'capability', 'leaseExpiresAt'))
    .execute();
  await listedBy(db, 'attempts', 'goalId', 'stepId', 'status');

  await recordTable(db, 'approvals')
    .$call(mayBeOwnedBy('goalId', 'goals'))
    .$call(
      text(
        'updatedAt',
        'expiresAt?',
        'status',
        'runId?',
        'workflowRunId?',
        'stepKey?',
        'decidedBy?',
        'effect',
        'trust',
        'tool',
      ),
    )
    .$call(text('note?', 'input?', 'metadata?'))
    .execute();
  await listedBy(db, 'approvals', 'goalId', 'runId', 'workflowRunId', 'status');

  await recordTable(db, 'evidence')
    .$call(mayBeOwnedBy('goalId', 'goals'))
    .$call(text('runId?', 'workflowRunId?', 'stepKey?', 'kind', 'summary', 'data?', 'metadata?'))
    .execute();
  await listedBy(db, 'evidence', 'goalId', 'runId', 'workflowRunId');
}

async function recall(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('recallProgress')
    .$call(ownedBy('goalId', 'goals'))
    .$call(integer('indexedSeq'))
    .addPrimaryKeyConstraint('recallProgress_goalId', ['goalId'])
    .execute();

  await db.schema
    .createTable('recallEntries')
    .addColumn('seq', 'integer', (column) => column.primaryKey())
    .$call(ownedBy('goalId', 'goals'))
    .$call(integer('eventSeq'))
    .$call(text('kind', 'text'))
    .execute();
  await index(db, 'recallEntries', ['goalId']);
}
