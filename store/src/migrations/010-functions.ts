import type { Kysely } from 'kysely';
import { index, integer, ownedBy, text } from './schema-builder.ts';

/** Workflows that are functions, and the queues, priorities and keys that graphs share with them. */
export async function functions(db: Kysely<unknown>): Promise<void> {
  async function add(
    table: string,
    type: 'text' | 'integer',
    names: string[],
    preset?: string | number,
  ): Promise<void> {
    for (const name of names)
      await db.schema
        .alterTable(table)
        .addColumn(name, type, (column) =>
          preset === undefined ? column : column.notNull().defaultTo(preset),
        )
        .execute();
  }
  await add('workflowRuns', 'integer', ['priority', 'revision', 'stepCount', 'hasUndo'], 0);
  await add('workflowRuns', 'text', [
    'function',
    'version',
    'parentId',
    'parentKey',
    'familyId',
    'retryOf',
    'undo',
  ]);
  await add('workflowRuns', 'text', ['queue', 'startAt', 'concurrencyKey', 'keyState', 'replay']);
  await db.schema
    .createIndex('workflowRuns_keys')
    .on('workflowRuns')
    .columns(['keyState', 'concurrencyKey', 'priority desc', 'seq'])
    .where('keyState', 'is not', null)
    .execute();
  await index(db, 'workflowRuns', ['familyId', 'status'], { whereSet: 'familyId' });
  await add('schedules', 'text', ['function', 'version']);

  await add('workflowSteps', 'integer', ['rank'], 0);
  await add('workflowSteps', 'integer', ['revision']);
  await add('workflowSteps', 'text', ['line'], '');
  await add('workflowSteps', 'text', ['deadline', 'endedAt', 'spec']);
  for (const column of ['kind', 'channel'])
    await db.schema.dropIndex(`workflowSteps_${column}_claimableAt`).execute();
  await index(db, 'workflowSteps', ['kind', 'rank', 'claimableAt'], { whereSet: 'claimableAt' });
  await index(db, 'workflowSteps', ['line', 'channel', 'rank', 'claimableAt'], { whereSet: 'claimableAt' });
  await index(db, 'workflowSteps', ['workflowRunId', 'key'], { unique: true, whereSet: 'revision' });
  await index(db, 'workflowSteps', ['workflowRunId', 'revision'], { whereSet: 'revision' });

  await db.schema.createTable('endedRuns').$call(ownedBy('workflowRunId', 'workflowRuns')).execute();
  await index(db, 'endedRuns', ['workflowRunId'], { unique: true });

  await db.schema
    .createTable('queues')
    .$call(integer('paused', 'wireBytes'))
    .addColumn('concurrency', 'integer')
    .$call(text('name', 'rateLimit?'))
    .execute();
  await index(db, 'queues', ['name'], { unique: true });
  await db.schema.createTable('queueStarts').$call(integer('number')).$call(text('name', 'at')).execute();
  await index(db, 'queueStarts', ['name', 'number'], { unique: true });
}
