import {
  blocked,
  checkTransition,
  type Context,
  type FeatureHandlers,
  listOf,
  secretsOf,
  toInstant,
  type Transitions,
} from '#engine';
import {
  type BridgeBinding,
  type BridgeMethods,
  type BridgeReadiness,
  type BridgeSession,
  invalidParam,
  quote,
  type Reason,
  type StepDefinition,
  type SurfaceMap,
  type TargetDescriptor,
  targetKinds,
} from '#protocol';
import { bridgeBindings, bridgeSessions, Deadline, type Filter, goals, targets, workspaces } from '#store';
import { newestMap } from './target.ts';

const transitions: Transitions<BridgeSession['status']> = {
  active: ['suspended', 'expired', 'revoked'],
  suspended: ['active', 'expired', 'revoked'],
  expired: [],
  revoked: [],
};

/** The commonest credentials by their own prefixes: HTTP's, PEM, a JWT, a URL's password, and some services' keys. */
const CREDENTIAL =
  /(^|")([Bb]earer|[Bb]asic) \S|-----BEGIN |\beyJ[\w-]{8,}\.[\w-]+\.|:\/\/[^/\s:@]*:[^/\s@]+@|\b(sk-|sk_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza)[\w-]{16,}/;

export const bridgeHandlers: FeatureHandlers<BridgeMethods> = {
  async 'bridge-binding/create'(params, context) {
    const { workspaceId, targetId, preferredLane, evidenceRefs = [] } = params;
    const supportedLanes = [...new Set(params.supportedLanes)];
    if (!supportedLanes.includes(preferredLane))
      throw invalidParam('/preferredLane', 'must be one of supportedLanes');
    await workspaces.mustExist(context, workspaceId);
    const target = await targets.read(context, targetId);
    if (target.workspaceId !== workspaceId)
      throw blocked(
        [ofOtherWorkspace(target)],
        'Bind it in its own workspace, or describe the target in this one.',
      );
    return bridgeBindings.create(context, { ...params, supportedLanes, evidenceRefs });
  },

  'bridge-binding/read': ({ id }, context) => bridgeBindings.read(context, id),

  'bridge-binding/list': listOf(bridgeBindings, { workspaceId: workspaces, targetId: targets }),

  async 'bridge-session/create'(params, context) {
    const { bindingId, lane } = params;
    const secrets = secretsOf(context.services);
    for (const field of ['authorityRef', 'authorityRefKind', 'metadata'] as const) {
      const text = typeof params[field] === 'string' ? params[field] : JSON.stringify(params[field] ?? {});
      if (CREDENTIAL.test(text) || secrets.mask(text) !== text)
        throw invalidParam(
          `/${field}`,
          'holds what looks like a secret',
          'Keep the secret elsewhere, and give its name there. Nothing was stored.',
        );
    }
    const { supportedLanes } = await bridgeBindings.read(context, bindingId);
    if (!supportedLanes.includes(lane))
      throw invalidParam('/lane', `must be one that the binding supports: ${supportedLanes.join(', ')}`);
    const expiresAt = params.expiresAt === undefined ? null : toInstant(params.expiresAt, '/expiresAt');
    return sessionAsOf(
      context,
      await bridgeSessions.create(context, { ...params, status: 'active', expiresAt }),
    );
  },

  'bridge-session/read': async ({ id }, context) =>
    sessionAsOf(context, await bridgeSessions.read(context, id)),

  async 'bridge-session/list'({ bindingId, status, ...paging }, context) {
    await bridgeBindings.mustExist(context, bindingId);
    const page = await bridgeSessions.list(context, { bindingId, ...withStatus(context, status) }, paging);
    return { ...page, items: page.items.map((session) => sessionAsOf(context, session)) };
  },

  async 'bridge-session/set-status'({ id, status }, context) {
    const session = sessionAsOf(context, await bridgeSessions.read(context, id));
    if (!checkTransition(bridgeSessions.noun, session, status, transitions)) return session;
    const { now } = context;
    return bridgeSessions.update(context, session, {
      status,
      expiresAt: status === 'expired' ? now : session.expiresAt,
      updatedAt: now,
    });
  },

  'bridge/readiness': async ({ bindingId }, context) =>
    readiness(context, await bridgeBindings.read(context, bindingId)),
};

/** A session expires by the clock alone, with nobody there to write it down. */
function sessionAsOf({ now }: Context, session: BridgeSession): BridgeSession {
  const expired = session.status !== 'revoked' && session.expiresAt !== null && session.expiresAt <= now;
  return expired ? { ...session, status: 'expired' } : session;
}

function withStatus({ now }: Context, status: BridgeSession['status'] | undefined): Filter<BridgeSession> {
  if (status === undefined || status === 'revoked') return { status };
  if (status === 'expired')
    return { status: ['active', 'suspended', 'expired'], expiresAt: new Deadline(now, true) };
  return { status, expiresAt: new Deadline(now, false) };
}

function ofOtherWorkspace({ key, workspaceId }: TargetDescriptor): Reason {
  return {
    kind: 'workspace-mismatch',
    message: `The target ${quote(key)} belongs to the workspace ${quote(workspaceId)}.`,
  };
}

function mapReasons(target: TargetDescriptor, map: SurfaceMap | undefined): Reason[] {
  if (map === undefined)
    return [{ kind: 'surface-map-missing', message: `The target ${quote(target.key)} has no surface map.` }];
  const ofAnother = map.kind !== target.kind && (targetKinds as readonly string[]).includes(map.kind);
  const message = `The newest map is of kind ${map.kind}, and the target of kind ${target.kind}.`;
  return ofAnother ? [{ kind: 'surface-kind-mismatch', message }] : [];
}

async function readiness(context: Context, binding: BridgeBinding): Promise<BridgeReadiness> {
  const { id: bindingId, targetId, supportedLanes, preferredLane } = binding;
  const target = await targets.read(context, targetId);
  const map = await newestMap(context, targetId);
  const lanes: BridgeReadiness['lanes'] = [];
  for (const lane of supportedLanes) {
    const reasons = mapReasons(target, map);
    if (target.kind === 'api' && lane !== 'live-api')
      reasons.push({ kind: 'lane-unfit', message: `An API has no surface for the lane ${lane}.` });
    const live = await bridgeSessions.newest(context, { bindingId, lane, ...withStatus(context, 'active') });
    if (live === undefined) {
      const latest = await bridgeSessions.newest(context, { bindingId, lane });
      const state = latest && sessionAsOf(context, latest).status;
      const message = state
        ? `The latest session of the lane ${lane} is ${state}.`
        : `The lane ${lane} has no session.`;
      reasons.push({ kind: `session-${state ?? 'missing'}`, message });
    }
    lanes.push({ lane, ready: reasons.length === 0, sessionId: live?.id ?? null, reasons });
  }
  const usable = lanes.filter(({ ready }) => ready).map(({ lane }) => lane);
  const lane = usable.includes(preferredLane) ? preferredLane : (usable[0] ?? null);
  const status = lane === preferredLane ? 'ready' : lane === null ? 'blocked' : 'degraded';
  return { bindingId, status, lane, surfaceMapId: map?.id ?? null, lanes };
}

/** What keeps a workflow step from acting on its target. A bridge counts only if the step names one. */
export async function targetReasons(
  context: Context,
  { targetId, bindingId }: NonNullable<StepDefinition['target']>,
  goalId: string | null,
): Promise<Reason[]> {
  const target = await targets.read(context, targetId);
  const workspaceId = goalId && (await goals.readField(context, goalId, 'workspaceId'));
  if (workspaceId && workspaceId !== target.workspaceId) return [ofOtherWorkspace(target)];
  if ((await newestMap(context, targetId)) === undefined) return mapReasons(target, undefined);
  const bridge =
    bindingId === undefined
      ? undefined
      : await readiness(context, await bridgeBindings.read(context, bindingId));
  if (bridge?.status !== 'blocked') return [];
  const why = new Set(bridge.lanes.flatMap(({ reasons }) => reasons.map(({ message }) => message)));
  return [{ kind: 'bridge-blocked', message: `The bridge is blocked. ${[...why].join(' ')}` }];
}
