import { isDeepStrictEqual } from 'node:util';
import { checkPlace, type FeatureHandlers, logChange } from '#engine';
import { conflict, type ModelRoutingMethods, quote, type Usage } from '#protocol';
import { modelRoutings } from '#store';

const unknownUsage: Usage = { input: null, cacheRead: null, cacheWrite: null, output: null, reasoning: null };

export const modelRoutingHandlers: FeatureHandlers<ModelRoutingMethods> = {
  async 'model-routing/record'(params, context) {
    const { goalId, sourceKey } = params;
    await checkPlace(context, params);
    const earlier = sourceKey ? await modelRoutings.find(context, { goalId, sourceKey }) : undefined;
    if (earlier && (params.id ?? earlier.id) !== earlier.id)
      throw conflict(
        `That sourceKey belongs to the routing record ${quote(earlier.id)}.`,
        'Leave the id out to update that record, or use another sourceKey.',
        { id: earlier.id },
      );
    // A streamed call is reported in parts, so what a later report leaves out is kept.
    const usage = params.usage ? { ...(earlier?.usage ?? unknownUsage), ...params.usage } : earlier?.usage;
    const merged = modelRoutings.draft(context.now, { ...earlier, ...params, usage });
    if (isDeepStrictEqual(merged, earlier)) return merged;
    const { id: _, ...changes } = { ...merged, updatedAt: context.now };
    const record = await (earlier
      ? modelRoutings.update(context, earlier, changes)
      : modelRoutings.insert(context, merged));
    await logChange(context, 'routing-recorded', record, { routingId: record.id });
    return record;
  },

  async 'model-routing/list'({ goalId, turnId, laneId, ...paging }, context) {
    await checkPlace(context, { goalId, turnId, laneId });
    return modelRoutings.list(context, { goalId, turnId, laneId }, paging);
  },
};
