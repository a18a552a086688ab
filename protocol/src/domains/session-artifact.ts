import * as Type from 'typebox';
import { Count, Id, Key, Name, Nullable, OneOf, recordFields, Text } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { creates, lists } from '../shapes.ts';
import { goalId } from './goal.ts';
import { onlyOfTurn, turnId } from './turn.ts';

const id = Id('The artifact’s id.');
const kind = Key('What it is, such as patch, plan, image or output.');
const name = Name('A file name or a title.');
const mediaType = Name('The body’s media type, such as text/x-diff.');

export const SessionArtifact = Type.Object(
  {
    id,
    goalId,
    kind,
    name,
    bytes: Count('The size of the body.'),
    mediaType: Nullable(mediaType),
    turnId: Nullable(turnId),
    bodyKind: OneOf(['text', 'binary'], 'Whether the body came as text or as base64.'),
    sha256: Text('The SHA-256 of the body, in hex.'),
    ...recordFields,
  },
  { title: 'SessionArtifact' },
);
export type SessionArtifact = Type.Static<typeof SessionArtifact>;

export const sessionArtifactMethods = {
  'session-artifact/create': methodDefinition(() => ({
    summary: 'Keep a file, patch or other body with a goal. Give exactly one of text and base64.',
    ...creates(SessionArtifact, {
      goalId,
      turnId: Type.Optional(turnId),
      kind,
      name,
      mediaType: Type.Optional(mediaType),
      text: Type.Optional(Text('The body, if it is text.')),
      base64: Type.Optional(Text('The body, if it is binary. Line breaks in it are ignored.')),
    }),
    example: { id: 'notes', goalId: 'fix-login', kind: 'note', name: 'notes.md', text: 'Renew the cookie.' },
  })),
  'session-artifact/read': methodDefinition(() => ({
    summary: 'Read an artifact with its body, or with a range of it.',
    effect: 'read',
    params: Type.Object({
      id,
      offset: Type.Optional(Count('The first byte to return.', { default: 0 })),
      length: Type.Optional(Count('The most bytes to return. Left out, as many as fit in a frame.')),
    }),
    result: Type.Object({
      ...SessionArtifact.properties,
      offset: Count('Where in the body these bytes start.'),
      nextOffset: Nullable(Count('The offset of the rest, or null at the end of the body.')),
      base64: Text('The bytes.'),
      text: Nullable(Text('The body again, when it is text, whole, and fits in the frame too.')),
    }),
    errors: ['not_found'],
    example: { id: 'notes' },
  })),
  'session-artifact/list': methodDefinition(() => ({
    summary: 'List a goal’s artifacts, without their bodies.',
    remoteScope: 'remote-read-continuity',
    ...lists(SessionArtifact, { goalId, turnId: onlyOfTurn }),
    example: { goalId: 'fix-login' },
  })),
};
export type SessionArtifactMethods = MethodsOf<typeof sessionArtifactMethods>;
