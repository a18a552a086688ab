import { type FeatureHandlers, listOf } from '#engine';
import { conflict, quote, type WorkspaceMethods } from '#protocol';
import { workspaces } from '#store';

export const workspaceHandlers: FeatureHandlers<WorkspaceMethods> = {
  async 'workspace/create'(params, context) {
    const { name } = params;
    const namesake = await workspaces.find(context, { name });
    if (namesake) {
      throw conflict(
        `A workspace named ${quote(name)} already exists.`,
        `Use that one (its id is ${namesake.id}), or choose another name.`,
        { id: namesake.id },
      );
    }
    return workspaces.create(context, params);
  },

  'workspace/read': ({ id }, context) => workspaces.read(context, id),

  'workspace/list': listOf(workspaces),
};
