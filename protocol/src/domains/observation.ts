import * as Type from 'typebox';
import { Count, Flag, Id, Key, Nullable, OneOf, recordFields, Text, Timestamp } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { creates, lists, reads } from '../shapes.ts';
import { bindingId, BridgeBinding } from './bridge.ts';
import { elements, SurfaceMap, surfaceMapId, TargetDescriptor, targetId } from './target.ts';

export const DEFAULT_OBSERVATION_LEASE_MS = 60_000;

const workspaceId = Id('The workspace that is observed.');
const sessionId = Id('The observation session’s id.');
const captureId = Id('The capture’s id.');
const enabled = Flag('Whether sessions may be started. It is off until it is set.');
const ofSession = { workspaceId, sessionId: Type.Optional(Id('Only if this is still the live session.')) };
const leaseMs = Type.Optional(
  Count('How long the session lives without a renewal.', {
    minimum: 1,
    maximum: 60 * 60 * 1000,
    default: DEFAULT_OBSERVATION_LEASE_MS,
  }),
);

export const WorkspaceObservation = Type.Object(
  {
    workspaceId,
    enabled,
    session: Nullable(
      Type.Object(
        {
          id: sessionId,
          startedAt: Timestamp('When it began.'),
          leaseExpiresAt: Timestamp('When it ends, unless it is renewed.'),
        },
        { title: 'ObservationSession', description: 'The live session.' },
      ),
    ),
  },
  { title: 'WorkspaceObservation' },
);
export type WorkspaceObservation = Type.Static<typeof WorkspaceObservation>;

const source = OneOf(['foregroundWindowPolling'], 'How it was taken.', {
  default: 'foregroundWindowPolling',
});
const process = Key('The name of the window’s process.');
const windowTitle = Text('The window’s title.');

export const Capture = Type.Object(
  {
    id: captureId,
    workspaceId,
    process,
    windowTitle,
    elements,
    source,
    sessionId,
    targetId: Nullable(targetId),
    surfaceMapId: Nullable(surfaceMapId),
    bindingId: Nullable(bindingId),
    ...recordFields,
  },
  { title: 'Capture' },
);
export type Capture = Type.Static<typeof Capture>;

const onState = { effect: 'write', result: WorkspaceObservation, example: { workspaceId: 'shop' } } as const;

export const observationMethods = {
  'workspace-observation/read': methodDefinition(() => ({
    ...onState,
    summary: 'Say whether a workspace may be observed, and whether it is.',
    effect: 'read',
    params: Type.Object({ workspaceId }),
    errors: ['not_found'],
  })),
  'workspace-observation/set-enabled': methodDefinition(() => ({
    ...onState,
    summary: 'Allow observation, or forbid it and so end the live session.',
    params: Type.Object({ workspaceId, enabled }),
    errors: ['not_found'],
    example: { workspaceId: 'shop', enabled: true },
  })),
  'workspace-observation/start-session': methodDefinition(() => ({
    ...onState,
    summary: 'Take the workspace’s one observation lease.',
    params: Type.Object({ workspaceId, leaseMs }),
    errors: ['not_found', 'blocked', 'conflict'],
  })),
  'workspace-observation/renew-lease': methodDefinition(() => ({
    ...onState,
    summary: 'Keep the live session alive.',
    params: Type.Object({ ...ofSession, leaseMs }),
    errors: ['not_found', 'blocked'],
  })),
  'workspace-observation-capture/create': methodDefinition(() => ({
    summary: 'Keep what an observer saw. It needs a live session.',
    ...creates(Capture, {
      ...ofSession,
      process,
      windowTitle,
      elements: Type.Optional(elements),
      source: Type.Optional(source),
    }),
    errors: ['not_found', 'blocked', 'conflict'],
    example: {
      id: 'seen',
      workspaceId: 'shop',
      process: 'ledger',
      windowTitle: 'Invoices',
      elements: [{ role: 'button', name: 'Send' }],
    },
  })),
  'workspace-observation/stop-session': methodDefinition(() => ({
    ...onState,
    summary: 'End the live session, if there is one.',
    params: Type.Object(ofSession),
    errors: ['not_found', 'blocked'],
  })),
  'workspace-observation-capture/read': methodDefinition(() => ({
    summary: 'Read a capture.',
    ...reads(Capture, { id: captureId }),
    example: { id: 'seen' },
  })),
  'workspace-observation-capture/list': methodDefinition(() => ({
    summary: 'List captures.',
    ...lists(Capture, { workspaceId: Type.Optional(workspaceId) }),
    example: { workspaceId: 'shop' },
  })),
  'workspace-observation-capture/materialize-target-surface': methodDefinition(() => ({
    summary:
      'Make or reuse a desktop target, map and binding for a capture, and link them to it: all or nothing.',
    effect: 'write',
    params: Type.Object({
      id: captureId,
      targetKey: Type.Optional(Key('The target’s key. Left out, it is the process.')),
      surfaceMapKey: Type.Optional(Key('The map’s key. Left out, it is the window’s title.')),
      bridge: Type.Optional(
        Type.Boolean({
          description: 'Whether to bind a bridge too; --no-bridge turns it off.',
          default: true,
        }),
      ),
    }),
    result: Type.Object({
      capture: Capture,
      target: TargetDescriptor,
      surfaceMap: SurfaceMap,
      binding: Nullable(BridgeBinding),
      created: Type.Array(OneOf(['target', 'surfaceMap', 'binding'], 'One that is new.')),
    }),
    errors: ['not_found', 'blocked'],
    example: { id: 'seen' },
  })),
};
export type ObservationMethods = MethodsOf<typeof observationMethods>;
