import { isDeepStrictEqual } from 'node:util';
import { checkPlace, type FeatureHandlers, logChange } from '#engine';
import {
  HolonError,
  type ModelRouting,
  type ModelRoutingMethods,
  type ParamsOf,
  quote,
  type Usage,
} from '#protocol';
import { modelRoutings } from '#store';

type Report = ParamsOf<ModelRoutingMethods['model-routing/record']>;
type Facts = Omit<ModelRouting, 'id' | 'goalId' | 'createdAt' | 'updatedAt'>;

const unknownUsage: Usage = { input: null, cacheRead: null, cacheWrite: null, output: null, reasoning: null };

export const modelRoutingHandlers: FeatureHandlers<ModelRoutingMethods> = {
  async 'model-routing/record'(params, context) {
    const { goalId, sourceKey } = params;
    await checkPlace(context, params);
    const earlier = sourceKey ? await modelRoutings.find(context, { goalId, sourceKey }) : undefined;
    const facts = merge(params, earlier);

    let record: ModelRouting;
    if (earlier === undefined) {
      record = await modelRoutings.create(context, { id: params.id, goalId, ...facts });
    } else if (params.id !== undefined && params.id !== earlier.id) {
      throw new HolonError('conflict', `That sourceKey belongs to the routing record ${quote(earlier.id)}.`, {
        fix: 'Leave the id out to update that record, or use another sourceKey.',
        details: { id: earlier.id },
      });
    } else if (isDeepStrictEqual({ ...earlier, ...facts }, earlier)) {
      return earlier;
    } else {
      record = await modelRoutings.update(context, earlier, { ...facts, updatedAt: context.now });
    }
    await logChange(context, 'routing-recorded', record, { routingId: record.id });
    return record;
  },

  async 'model-routing/list'({ goalId, turnId, laneId, ...paging }, context) {
    await checkPlace(context, { goalId, turnId, laneId });
    return modelRoutings.list(context, { goalId, turnId, laneId }, paging);
  },
};

/** A streamed call is reported in parts, so what a later report leaves out is kept. */
function merge(report: Report, earlier: Facts | undefined): Facts {
  return {
    provider: report.provider ?? earlier?.provider ?? null,
    requestedModel: report.requestedModel ?? earlier?.requestedModel ?? null,
    servedModel: report.servedModel ?? earlier?.servedModel ?? null,
    latencyMs: report.latencyMs ?? earlier?.latencyMs ?? null,
    usage: report.usage ? { ...(earlier?.usage ?? unknownUsage), ...report.usage } : (earlier?.usage ?? null),
    fallbackReason: report.fallbackReason ?? earlier?.fallbackReason ?? null,
    turnId: report.turnId ?? earlier?.turnId ?? null,
    laneId: report.laneId ?? earlier?.laneId ?? null,
    sourceKey: report.sourceKey ?? null,
    metadata: report.metadata ?? earlier?.metadata ?? null,
  };
}
