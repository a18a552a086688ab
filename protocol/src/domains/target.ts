import * as Type from 'typebox';
import { FreeForm, Id, Key, OneOf, recordFields } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { creates, lists, reads } from '../shapes.ts';

export const ofWorkspace = Id('The workspace that it belongs to.');
export const targetId = Id('The target’s id.');
export const surfaceMapId = Id('The surface map’s id.');
export const targetKinds = ['desktop', 'web', 'api'] as const;
export const elements = Type.Array(Type.Unknown(), {
  description: 'What can be seen or acted on, in any form.',
});

const targetFields = {
  workspaceId: ofWorkspace,
  key: Key('Its name, which is unique in its workspace.'),
  kind: OneOf(targetKinds, 'What sort of program it is.'),
  identity: FreeForm('How it is recognized, such as by a process name or an origin.'),
};
export const TargetDescriptor = Type.Object(
  { id: targetId, ...targetFields, ...recordFields },
  { title: 'TargetDescriptor' },
);
export type TargetDescriptor = Type.Static<typeof TargetDescriptor>;

const mapFields = {
  targetId,
  key: Key('Which window, page or API it shows. A later map may have the same key.'),
  kind: Key('What sort of surface that is: desktop, web, api, or a word of your own.'),
  elements,
};
export const SurfaceMap = Type.Object(
  { id: surfaceMapId, ...mapFields, ...recordFields },
  { title: 'SurfaceMap' },
);
export type SurfaceMap = Type.Static<typeof SurfaceMap>;

export const targetMethods = {
  'target-descriptor/create': methodDefinition(() => ({
    summary: 'Describe a program that steps may act on.',
    ...creates(TargetDescriptor, { ...targetFields }),
    example: {
      id: 'store',
      workspaceId: 'shop',
      key: 'store',
      kind: 'web',
      identity: { origin: 'https://shop.example' },
    },
  })),
  'target-descriptor/read': methodDefinition(() => ({
    summary: 'Read a target.',
    ...reads(TargetDescriptor, { id: targetId }),
    example: { id: 'store' },
  })),
  'target-descriptor/list': methodDefinition(() => ({
    summary: 'List targets.',
    ...lists(TargetDescriptor, { workspaceId: Type.Optional(ofWorkspace) }),
    example: { workspaceId: 'shop' },
  })),
  'surface-map/create': methodDefinition(() => ({
    summary: 'Keep what a target looks like now. Its newest map is the one that counts.',
    ...creates(SurfaceMap, { ...mapFields }),
    example: {
      id: 'login',
      targetId: 'store',
      key: 'login',
      kind: 'web',
      elements: [{ role: 'button', name: 'Sign in' }],
    },
  })),
  'surface-map/read': methodDefinition(() => ({
    summary: 'Read a surface map.',
    ...reads(SurfaceMap, { id: surfaceMapId }),
    example: { id: 'login' },
  })),
  'surface-map/list': methodDefinition(() => ({
    summary: 'List surface maps.',
    ...lists(SurfaceMap, { targetId: Type.Optional(targetId) }),
    example: { targetId: 'store' },
  })),
};
export type TargetMethods = MethodsOf<typeof targetMethods>;
