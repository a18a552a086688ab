import type { FeatureHandlers } from '#engine';
import { HolonError, quote, type WorkspaceMethods } from '#protocol';
import { workspaces } from '#store';

export const workspaceHandlers: FeatureHandlers<WorkspaceMethods> = {
  async 'workspace/create'(params, context) {
    const { name, root = null } = params;
    const namesake = await workspaces.find(context, { name });
    if (namesake) {
      throw new HolonError('conflict', `A workspace named ${quote(name)} already exists.`, {
        fix: `Use that one (its id is ${namesake.id}), or choose another name.`,
        details: { id: namesake.id },
      });
    }
    const { id, ...stamp } = context.stamp(params);
    return workspaces.insert(context, { id, name, root, ...stamp });
  },

  'workspace/read': ({ id }, context) => workspaces.read(context, id),

  'workspace/list': (paging, context) => workspaces.list(context, {}, paging),
};
