import * as Type from 'typebox';
import {
  BridgeBinding,
  BridgeSession,
  Capture,
  SurfaceMap,
  TargetDescriptor,
  WorkspaceObservation,
} from '#protocol';
import { RecordTable } from '../record-table.ts';

export const targets = new RecordTable<TargetDescriptor>('targets', 'target', TargetDescriptor);
export const surfaceMaps = new RecordTable<SurfaceMap>('surfaceMaps', 'surface map', SurfaceMap);
export const bridgeBindings = new RecordTable<BridgeBinding>(
  'bridgeBindings',
  'bridge binding',
  BridgeBinding,
);
export const bridgeSessions = new RecordTable<BridgeSession>(
  'bridgeSessions',
  'bridge session',
  BridgeSession,
);
export const captures = new RecordTable<Capture>('captures', 'capture', Capture);

const { enabled, session } = WorkspaceObservation.properties;
/** Under its workspace's id. A workspace without one is not observed. */
const Observation = Type.Object({ id: Type.String(), enabled, session, createdAt: Type.String() });
export const observations = new RecordTable<Type.Static<typeof Observation>>(
  'observations',
  'observation',
  Observation,
);
