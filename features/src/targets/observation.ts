import { v7 } from 'uuid';
import { blocked, type Context, type FeatureHandlers, later, listOf } from '#engine';
import {
  conflict,
  DEFAULT_OBSERVATION_LEASE_MS,
  type ObservationMethods,
  quote,
  type WorkspaceObservation,
} from '#protocol';
import { captures, observations, workspaces } from '#store';
import { materialize } from './materialize.ts';

type Session = NonNullable<WorkspaceObservation['session']>;

export const observationHandlers: FeatureHandlers<ObservationMethods> = {
  'workspace-observation/read': ({ workspaceId }, context) => stateOf(context, workspaceId),

  async 'workspace-observation/set-enabled'({ workspaceId, enabled }, context) {
    const { session } = await stateOf(context, workspaceId);
    return store(context, { workspaceId, enabled, session: enabled ? session : null });
  },

  async 'workspace-observation/start-session'(
    { workspaceId, leaseMs = DEFAULT_OBSERVATION_LEASE_MS },
    context,
  ) {
    const state = requireEnabled(await stateOf(context, workspaceId));
    if (state.session) {
      throw conflict(
        `The workspace is already observed, until ${state.session.leaseExpiresAt}.`,
        'Stop that session, or wait for its lease to end.',
        { id: state.session.id },
      );
    }
    const { now } = context;
    return store(context, {
      ...state,
      session: { id: v7(), startedAt: now, leaseExpiresAt: later(now, leaseMs) },
    });
  },

  async 'workspace-observation/renew-lease'(
    { workspaceId, sessionId, leaseMs = DEFAULT_OBSERVATION_LEASE_MS },
    context,
  ) {
    const state = await stateOf(context, workspaceId);
    return store(context, {
      ...state,
      session: { ...liveSession(state, sessionId), leaseExpiresAt: later(context.now, leaseMs) },
    });
  },

  async 'workspace-observation/stop-session'({ workspaceId, sessionId }, context) {
    const state = await stateOf(context, workspaceId);
    if (state.session === null) return state;
    liveSession(state, sessionId);
    return store(context, { ...state, session: null });
  },

  async 'workspace-observation-capture/create'(params, context) {
    const { workspaceId, elements = [], source = 'foregroundWindowPolling' } = params;
    const { id: sessionId } = liveSession(await stateOf(context, workspaceId), params.sessionId);
    return captures.create(context, { ...params, elements, source, sessionId });
  },

  'workspace-observation-capture/read': ({ id }, context) => captures.read(context, id),

  'workspace-observation-capture/list': listOf(captures, { workspaceId: workspaces }),

  'workspace-observation-capture/materialize-target-surface': materialize,
};

async function stateOf(context: Context, workspaceId: string): Promise<WorkspaceObservation> {
  await workspaces.mustExist(context, workspaceId);
  const { enabled = false, session = null } = (await observations.find(context, { id: workspaceId })) ?? {};
  return { workspaceId, enabled, session: session && session.leaseExpiresAt > context.now ? session : null };
}

async function store(context: Context, state: WorkspaceObservation): Promise<WorkspaceObservation> {
  const { workspaceId: id, ...fields } = state;
  const stored = await observations.find(context, { id });
  await (stored
    ? observations.update(context, stored, fields)
    : observations.create(context, { id, ...fields }));
  return state;
}

function requireEnabled(state: WorkspaceObservation): WorkspaceObservation {
  if (state.enabled) return state;
  const message = `Observation of the workspace ${quote(state.workspaceId)} is off.`;
  throw blocked(
    [{ kind: 'observation-disabled', message }],
    'Turn it on with workspace-observation/set-enabled.',
  );
}

function liveSession(state: WorkspaceObservation, wanted: string | undefined): Session {
  const { session } = requireEnabled(state);
  if (session && (wanted ?? session.id) === session.id) return session;
  const message = session
    ? `The session ${quote(wanted ?? '')} is not this workspace’s live one.`
    : 'The workspace has no session with a live lease.';
  throw blocked(
    [{ kind: 'no-live-session', message }],
    'Start one with workspace-observation/start-session.',
  );
}
