import * as Type from 'typebox';
import { Id, Key, Name, Nullable, recordFields } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { creates, lists, reads } from '../shapes.ts';

const id = Id('The workspace’s id.');
const name = Key('A name that no other workspace has.');
const root = Name('The folder that the work happens in.');
const machine = Key(
  'The machine that has that folder. Capability steps of its goals run only in processes with this name.',
);

export const Workspace = Type.Object(
  { id, name, root: Nullable(root), machine: Nullable(machine), ...recordFields },
  { title: 'Workspace' },
);
export type Workspace = Type.Static<typeof Workspace>;

export const workspaceMethods = {
  'workspace/create': methodDefinition(() => ({
    summary: 'Create a named place that goals can belong to.',
    ...creates(Workspace, { name, root: Type.Optional(root), machine: Type.Optional(machine) }),
    errors: ['conflict'],
    example: { id: 'shop', name: 'Web shop', root: '/srv/shop' },
  })),
  'workspace/read': methodDefinition(() => ({
    summary: 'Read one workspace.',
    ...reads(Workspace, { id }),
    example: { id: 'shop' },
  })),
  'workspace/list': methodDefinition(() => ({
    summary: 'List workspaces.',
    ...lists(Workspace),
    example: { limit: 20 },
  })),
};
export type WorkspaceMethods = MethodsOf<typeof workspaceMethods>;
