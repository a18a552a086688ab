import * as Type from 'typebox';
import { changingRecordFields, Flag, Id, Key, Nullable, OneOf, recordFields, Timestamp } from '../fields.ts';
import { methodDefinition, type MethodsOf } from '../method.ts';
import { changes, creates, lists, reads } from '../shapes.ts';
import { Reason } from './policy.ts';
import { ofWorkspace, surfaceMapId, targetId } from './target.ts';

export const bindingId = Id('The bridge binding’s id.');
const sessionId = Id('The bridge session’s id.');
const lane = OneOf(['live-api', 'desktop-semantic', 'browser'], 'A way to reach a target.');
const evidenceRefs = Type.Array(Key('A reference.'), {
  description: 'What shows that it works.',
  maxItems: 100,
});
const status = OneOf(['active', 'suspended', 'expired', 'revoked'], 'The last two are final.');
const expiresAt = Timestamp('When it expires by itself.');

const bindingFields = {
  workspaceId: ofWorkspace,
  targetId,
  bridgeKey: Key('The name of the bridge that does the reaching.'),
  supportedLanes: Type.Array(lane, { description: 'The lanes that it offers.', minItems: 1, maxItems: 16 }),
  preferredLane: { ...lane, description: 'The one of them to use when it can be.' },
};
export const BridgeBinding = Type.Object(
  { id: bindingId, ...bindingFields, evidenceRefs, ...recordFields },
  { title: 'BridgeBinding' },
);
export type BridgeBinding = Type.Static<typeof BridgeBinding>;

const sessionFields = {
  bindingId,
  lane,
  authorityRefKind: Key('Where the authority is kept, such as secret, keychain or browser-profile.'),
  authorityRef: Key('Its name there, and never the secret itself.'),
};
export const BridgeSession = Type.Object(
  { id: sessionId, status, ...sessionFields, expiresAt: Nullable(expiresAt), ...changingRecordFields },
  { title: 'BridgeSession' },
);
export type BridgeSession = Type.Static<typeof BridgeSession>;

export const BridgeReadiness = Type.Object(
  {
    bindingId,
    status: OneOf(
      ['ready', 'degraded', 'blocked'],
      'The preferred lane can be used; only another can; none can.',
    ),
    lane: Nullable({ ...lane, description: 'The lane to use.' }),
    surfaceMapId: Nullable(surfaceMapId),
    lanes: Type.Array(
      Type.Object({
        lane,
        ready: Flag('Whether no reason stands against it.'),
        sessionId: Nullable(sessionId),
        reasons: Type.Array(Reason),
      }),
    ),
  },
  { title: 'BridgeReadiness' },
);
export type BridgeReadiness = Type.Static<typeof BridgeReadiness>;

export const bridgeMethods = {
  'bridge-binding/create': methodDefinition(() => ({
    summary: 'Say by which bridge, and which of its lanes, a target is reached.',
    ...creates(BridgeBinding, { ...bindingFields, evidenceRefs: Type.Optional(evidenceRefs) }),
    errors: ['not_found', 'conflict', 'blocked'],
    example: {
      id: 'chrome',
      workspaceId: 'shop',
      targetId: 'store',
      bridgeKey: 'chrome',
      supportedLanes: ['browser'],
      preferredLane: 'browser',
    },
  })),
  'bridge-binding/read': methodDefinition(() => ({
    summary: 'Read a bridge binding.',
    ...reads(BridgeBinding, { id: bindingId }),
    example: { id: 'chrome' },
  })),
  'bridge-binding/list': methodDefinition(() => ({
    summary: 'List bridge bindings.',
    ...lists(BridgeBinding, { workspaceId: Type.Optional(ofWorkspace), targetId: Type.Optional(targetId) }),
    example: { targetId: 'store' },
  })),
  'bridge-session/create': methodDefinition(() => ({
    summary: 'Record that a lane has authority, by naming where that is kept.',
    ...creates(BridgeSession, { ...sessionFields, expiresAt: Type.Optional(expiresAt) }),
    example: {
      id: 'signed-in',
      bindingId: 'chrome',
      lane: 'browser',
      authorityRefKind: 'browser-profile',
      authorityRef: 'work',
    },
  })),
  'bridge-session/read': methodDefinition(() => ({
    summary: 'Read a bridge session.',
    ...reads(BridgeSession, { id: sessionId }),
    example: { id: 'signed-in' },
  })),
  'bridge-session/list': methodDefinition(() => ({
    summary: 'List bridge sessions.',
    ...lists(BridgeSession, { bindingId: Type.Optional(bindingId), status: Type.Optional(status) }),
    example: { bindingId: 'chrome' },
  })),
  'bridge-session/set-status': methodDefinition(() => ({
    summary: 'Suspend, resume, expire or revoke a bridge session.',
    ...changes(BridgeSession, { id: sessionId, status }),
    example: { id: 'signed-in', status: 'suspended' },
  })),
  'bridge/readiness': methodDefinition(() => ({
    summary: 'Work out whether a bridge can be used now, and what stands against each lane.',
    ...reads(BridgeReadiness, { bindingId }),
    example: { bindingId: 'chrome' },
  })),
};
export type BridgeMethods = MethodsOf<typeof bridgeMethods>;
