import { type Kysely, sql } from 'kysely';
import { index, integer, ownedBy, recordTable, text } from './schema-builder.ts';

export async function sessions(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('facts')
    .addColumn('name', 'text', (column) => column.primaryKey().notNull())
    .$call(text('value'))
    .execute();

  await db.schema
    .createTable('operations')
    .addColumn('seq', 'integer', (column) => column.primaryKey())
    .$call(text('id', 'createdAt', 'method', 'hash', 'state', 'goalId?', 'result?'))
    .execute();
  await index(db, 'operations', ['id'], { unique: true });
  await index(db, 'operations', ['goalId'], { whereSet: 'goalId' });

  await recordTable(db, 'workspaces')
    .$call(text('name', 'root?', 'metadata?'))
    .execute();
  await index(db, 'workspaces', ['name'], { unique: true });

  await recordTable(db, 'goals')
    .addColumn('workspaceId', 'text', (column) => column.references('workspaces.id'))
    .$call(integer('autoEndToEnd'))
    .$call(text('updatedAt', 'status', 'source?', 'title', 'description?', 'metadata?'))
    .execute();
  await index(db, 'goals', ['status', 'seq']);
  await index(db, 'goals', ['workspaceId', 'seq'], { whereSet: 'workspaceId' });
  await index(db, 'goals', ['workspaceId', 'status', 'seq'], { whereSet: 'workspaceId' });

  await recordTable(db, 'turns')
    .$call(ownedBy('goalId', 'goals'))
    .$call(
      text('updatedAt', 'endedAt?', 'status', 'trigger', 'trust', 'source?', 'input', 'output?', 'metadata?'),
    )
    .execute();
  await index(db, 'turns', ['goalId', 'seq']);
  await db.schema
    .createIndex('turns_open')
    .on('turns')
    .column('status')
    .where('status', 'in', ['running', 'waiting'])
    .where(sql.ref('source'), 'is', null)
    .execute();

  await recordTable(db, 'childLanes')
    .$call(ownedBy('goalId', 'goals'))
    .$call(text('updatedAt', 'endedAt?', 'status', 'turnId?', 'parentLaneId?'))
    .$call(text('spawnCallId?', 'label?', 'metadata?'))
    .execute();
  await index(db, 'childLanes', ['goalId', 'seq']);

  await db.schema
    .createTable('sessionEvents')
    .$call(ownedBy('goalId', 'goals'))
    .$call(integer('seq'))
    .$call(integer('wireBytes'))
    .$call(text('createdAt', 'occurredAt?', 'kind', 'turnId?', 'laneId?', 'sourceKey?', 'payload'))
    .execute();
  await index(db, 'sessionEvents', ['goalId', 'seq'], { unique: true });
  await index(db, 'sessionEvents', ['goalId', 'turnId', 'seq'], { whereSet: 'turnId' });
  await index(db, 'sessionEvents', ['goalId', 'sourceKey'], { unique: true, whereSet: 'sourceKey' });

  await recordTable(db, 'sessionArtifacts')
    .$call(ownedBy('goalId', 'goals'))
    .$call(integer('bytes'))
    .$call(text('turnId?', 'kind', 'bodyKind', 'sha256', 'name', 'mediaType?', 'metadata?'))
    .execute();
  await index(db, 'sessionArtifacts', ['goalId', 'seq']);

  await db.schema
    .createTable('artifactBodies')
    .$call(ownedBy('artifactId', 'sessionArtifacts'))
    .addColumn('body', 'blob', (column) => column.notNull())
    .addPrimaryKeyConstraint('artifactBodies_artifactId', ['artifactId'])
    .execute();

  await recordTable(db, 'modelRoutings')
    .$call(ownedBy('goalId', 'goals'))
    .addColumn('latencyMs', 'double precision')
    .$call(text('updatedAt', 'turnId?', 'laneId?', 'sourceKey?', 'usage?'))
    .$call(text('provider?', 'requestedModel?', 'servedModel?', 'fallbackReason?', 'metadata?'))
    .execute();
  await index(db, 'modelRoutings', ['goalId', 'seq']);
  await index(db, 'modelRoutings', ['sourceKey', 'goalId'], { unique: true, whereSet: 'sourceKey' });
}
