import type { Context, FeatureHandlers } from '#engine';
import { HolonError, quote, type SurfaceMap, type TargetMethods } from '#protocol';
import { surfaceMaps, targets, workspaces } from '#store';

export const targetHandlers: FeatureHandlers<TargetMethods> = {
  async 'target-descriptor/create'(params, context) {
    const { workspaceId, key, kind, identity } = params;
    await workspaces.mustExist(context, workspaceId);
    const taken = await targets.find(context, { workspaceId, key });
    if (taken) {
      throw new HolonError('conflict', `The workspace already has a target with the key ${quote(key)}.`, {
        fix: 'Choose another key, or use that target.',
        details: { id: taken.id },
      });
    }
    const { id, ...stamp } = context.stamp(params);
    return targets.insert(context, { id, workspaceId, key, kind, identity, ...stamp });
  },

  'target-descriptor/read': ({ id }, context) => targets.read(context, id),

  async 'target-descriptor/list'({ workspaceId, ...paging }, context) {
    await workspaces.mustExist(context, workspaceId);
    return targets.list(context, { workspaceId }, paging);
  },

  async 'surface-map/create'(params, context) {
    const { targetId, key, kind, elements } = params;
    await targets.mustExist(context, targetId);
    const { id, ...stamp } = context.stamp(params);
    return surfaceMaps.insert(context, { id, targetId, key, kind, elements, ...stamp });
  },

  'surface-map/read': ({ id }, context) => surfaceMaps.read(context, id),

  async 'surface-map/list'({ targetId, ...paging }, context) {
    await targets.mustExist(context, targetId);
    return surfaceMaps.list(context, { targetId }, paging);
  },
};

export function newestMap(context: Context, targetId: string, key?: string): Promise<SurfaceMap | undefined> {
  return surfaceMaps.newest(context, { targetId, key });
}
