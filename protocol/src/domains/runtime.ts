import * as Type from 'typebox';
import { Count, Flag, Id, Text } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { reads } from '../shapes.ts';

export const RuntimeStatus = Type.Object(
  {
    initialized: Flag('Whether the database is ready.'),
    queued: Count('Work that is ready to start.'),
    active: Count('Work that is running.'),
    pending: Count('Things that wait for a person.'),
    backpressure: Flag('Whether writes are queueing in this process.'),
    lagMs: Count('The age of the oldest work that is ready to start.'),
    degraded: Flag('Whether the store is failing writes.'),
    degradedReasons: Type.Array(Type.String(), { description: 'Why it is.' }),
  },
  { title: 'RuntimeStatus' },
);
export type RuntimeStatus = Type.Static<typeof RuntimeStatus>;

export const Operation = Type.Object(
  {
    id: Id('The operationId.'),
    method: Text('The method that it was used with.'),
    result: Type.Unknown({ description: 'What that call returned; null while an execute has not finished.' }),
  },
  { title: 'Operation' },
);
export type Operation = Type.Static<typeof Operation>;

export const runtimeMethods = {
  'runtime/status': methodDefinition(() => ({
    summary: 'Count the open work and say whether the store is healthy.',
    effect: 'read',
    beforeInitialize: 'local',
    remoteScope: 'remote-read-continuity',
    params: Type.Object({}),
    result: RuntimeStatus,
    example: {},
  })),
  'operation/read': methodDefinition(() => ({
    summary: 'Find out whether a call with an operationId was applied, and what it returned.',
    ...reads(Operation, { id: Id('The operationId.') }),
    example: { id: 'create-fix-login' },
  })),
};
export type RuntimeMethods = MethodsOf<typeof runtimeMethods>;
