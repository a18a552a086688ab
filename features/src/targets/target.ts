import { type Context, type FeatureHandlers, listOf } from '#engine';
import { conflict, quote, type SurfaceMap, type TargetMethods } from '#protocol';
import { surfaceMaps, targets, workspaces } from '#store';

export const targetHandlers: FeatureHandlers<TargetMethods> = {
  async 'target-descriptor/create'(params, context) {
    const { workspaceId, key } = params;
    await workspaces.mustExist(context, workspaceId);
    const taken = await targets.find(context, { workspaceId, key });
    if (taken) {
      throw conflict(
        `The workspace already has a target with the key ${quote(key)}.`,
        'Choose another key, or use that target.',
        { id: taken.id },
      );
    }
    return targets.create(context, params);
  },

  'target-descriptor/read': ({ id }, context) => targets.read(context, id),

  'target-descriptor/list': listOf(targets, { workspaceId: workspaces }),

  async 'surface-map/create'(params, context) {
    await targets.mustExist(context, params.targetId);
    return surfaceMaps.create(context, params);
  },

  'surface-map/read': ({ id }, context) => surfaceMaps.read(context, id),

  'surface-map/list': listOf(surfaceMaps, { targetId: targets }),
};

export function newestMap(context: Context, targetId: string, key?: string): Promise<SurfaceMap | undefined> {
  return surfaceMaps.newest(context, { targetId, key });
}
