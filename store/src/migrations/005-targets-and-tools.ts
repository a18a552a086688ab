import type { Kysely } from 'kysely';
import { index, integer, listedBy, ownedBy, recordTable, text } from './schema-builder.ts';

export async function targetsAndTools(db: Kysely<unknown>): Promise<void> {
  await recordTable(db, 'targets')
    .$call(ownedBy('workspaceId', 'workspaces'))
    .$call(text('key', 'kind', 'identity', 'metadata?'))
    .execute();
  await index(db, 'targets', ['workspaceId', 'key'], { unique: true });
  await listedBy(db, 'targets', 'workspaceId');

  await recordTable(db, 'surfaceMaps')
    .$call(ownedBy('targetId', 'targets'))
    .$call(text('key', 'kind', 'metadata?', 'elements'))
    .execute();
  await listedBy(db, 'surfaceMaps', 'targetId');

  await recordTable(db, 'bridgeBindings')
    .$call(ownedBy('targetId', 'targets'))
    .$call(text('workspaceId', 'bridgeKey', 'supportedLanes', 'preferredLane', 'evidenceRefs', 'metadata?'))
    .execute();
  await listedBy(db, 'bridgeBindings', 'targetId', 'workspaceId');

  await recordTable(db, 'bridgeSessions')
    .$call(ownedBy('bindingId', 'bridgeBindings'))
    .$call(text('updatedAt', 'expiresAt?', 'status', 'lane', 'authorityRefKind', 'authorityRef', 'metadata?'))
    .execute();
  await listedBy(db, 'bridgeSessions', 'bindingId', 'status');

  await recordTable(db, 'observations').$call(integer('enabled')).$call(text('session?')).execute();

  await recordTable(db, 'captures')
    .$call(ownedBy('workspaceId', 'workspaces'))
    .$call(text('sessionId', 'targetId?', 'surfaceMapId?', 'bindingId?', 'source', 'process', 'windowTitle'))
    .$call(text('metadata?', 'elements'))
    .execute();
  await listedBy(db, 'captures', 'workspaceId');

  await recordTable(db, 'rustCodeTools')
    .$call(
      text('updatedAt', 'status', 'name', 'effect', 'capability', 'sourceHash', 'binaryHash?', 'binaryPath?'),
    )
    .$call(
      text(
        'progress?',
        'description?',
        'metadata?',
        'inputSchema',
        'outputSchema',
        'results',
        'diagnostics?',
      ),
    )
    .$call(text('tests', 'files'))
    .execute();
  await listedBy(db, 'rustCodeTools', 'status', 'capability');
}
