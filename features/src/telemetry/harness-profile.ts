import type { Context, FeatureHandlers } from '#engine';
import {
  type HarnessProfile,
  type HarnessProfileMethods,
  invalidParam,
  type JsonObject,
  type NewProposal,
  type ResultOf,
  type ScopeRef,
  type ScopeSelectors,
  selectedScopes,
} from '#protocol';
import { goals, harnessProfiles, harnessProposals, inScope, type NewRecord, workspaces } from '#store';

export const harnessProfileHandlers: FeatureHandlers<HarnessProfileMethods> = {
  'harness-profile/create': async (params, context) =>
    harnessProfiles.create(context, await draft(params, context)),

  'harness-profile/read': ({ id }, context) => harnessProfiles.read(context, id),

  'harness-profile/list': async ({ scopeRef, ...paging }, context) =>
    harnessProfiles.list(context, inScope(await checked(scopeRef, context)), paging),

  'harness-profile/resolve': resolveProfile,

  async 'harness-profile-proposal/create'(params, context) {
    const { scopeRef, targetScopeRef: target = scopeRef } = params;
    if (target.kind !== scopeRef.kind || target.key !== scopeRef.key)
      throw invalidParam(
        '/targetScopeRef',
        'must be the same as scopeRef',
        'Keep the proposal under the scope that it targets.',
      );
    const record = await draft(params, context);
    return harnessProposals.create(context, { ...record, targetScopeRef: record.scopeRef });
  },

  'harness-profile-proposal/read': ({ id }, context) => harnessProposals.read(context, id),

  'harness-profile-proposal/list': async ({ scopeRef, ...paging }, context) =>
    harnessProposals.list(context, inScope(await checked(scopeRef, context)), paging),
};

function isOfGoal({ kind }: ScopeRef): boolean {
  return kind === 'goal' || kind === 'session';
}

/** Returns it with its fields in one order, since it is looked up as text. */
async function checked({ kind, key }: ScopeRef, context: Context): Promise<ScopeRef> {
  if ((kind === 'system') !== (key === undefined))
    throw invalidParam(
      '/scopeRef/key',
      kind === 'system' ? 'must be left out for the system' : `is required for a ${kind}`,
    );
  if (kind === 'workspace') await workspaces.mustExist(context, key);
  if (isOfGoal({ kind })) await goals.mustExist(context, key);
  return key === undefined ? { kind } : { kind, key };
}

async function draft(params: NewProposal, context: Context): Promise<NewRecord<HarnessProfile>> {
  const scopeRef = await checked(params.scopeRef, context);
  const goalId = isOfGoal(scopeRef) ? (scopeRef.key as string) : null;
  return { ...params, status: 'draft', scopeRef, settings: params.settings ?? {}, goalId };
}

export async function resolveProfile(
  selectors: ScopeSelectors,
  context: Context,
): Promise<ResultOf<HarnessProfileMethods['harness-profile/resolve']>> {
  let { workspaceId } = selectors;
  for (const goalId of [selectors.goalId, selectors.sessionId])
    if (goalId !== undefined)
      workspaceId ??= (await goals.readField(context, goalId, 'workspaceId')) ?? undefined;
  const scopes = selectedScopes({ ...selectors, workspaceId });
  if (scopes.length === 0) throw invalidParam('/system', 'or another layer has to be selected');

  const contributors: HarnessProfile[] = [];
  for (const scope of scopes) {
    const filter = inScope(await checked(scope, context));
    const latest = await harnessProfiles.newest(context, filter);
    if (latest) contributors.push(latest);
  }
  const settings: JsonObject = Object.fromEntries(
    contributors.flatMap((layer) => Object.entries(layer.settings)),
  );
  return {
    profile: { status: 'draft', scopeRef: contributors.at(-1)?.scopeRef ?? null, settings },
    contributors,
  };
}
