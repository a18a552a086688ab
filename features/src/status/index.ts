/** How the runtime as a whole stands, and what became of a call with an `operationId`. */
import { afterTransaction, type Feature, type FeatureHandlers } from '#engine';
import { notFound, quote, type RuntimeMethods, type RuntimeStatus } from '#protocol';
import { countOpenTurns, type Health, receipts, resultErased, resultOf, runs, workflowSteps } from '#store';
import { countInbox } from '../approvals/index.ts';

/** The status of a database that has no work, or is not there at all. */
function idleStatus(initialized: boolean, { backpressure, failure }: Health): RuntimeStatus {
  return {
    initialized,
    queued: 0,
    active: 0,
    pending: 0,
    backpressure,
    lagMs: 0,
    degraded: failure !== undefined,
    degradedReasons: failure === undefined ? [] : [failure],
  };
}

const runtimeHandlers: FeatureHandlers<RuntimeMethods> = {
  'runtime/status': {
    whenUninitialized: ({ health }) => idleStatus(false, health()),
    async handle(_, context) {
      const { running, waiting } = await countOpenTurns(context);
      const [oldest] = (await runs.list(context, { status: 'queued' }, { limit: 1 })).items;
      const steps = await workflowSteps.tally(context.tx, context.now);
      const waitedSince = Math.min(
        ...[oldest?.createdAt, steps.oldest].map((at) => Date.parse(at ?? context.now)),
      );
      const status = {
        ...idleStatus(true, context.services.health()),
        queued: steps.ready + (await runs.count(context, { status: 'queued' })),
        active: running + (await runs.count(context, { status: 'running' })) + steps.running,
        pending: waiting + (await countInbox(context)) + steps.forPerson,
        lagMs: Math.max(0, Date.parse(context.now) - waitedSince),
      };
      return afterTransaction(context, status, async () => {
        const degradedReasons = await context.services.faults();
        return { ...status, degraded: degradedReasons.length > 0, degradedReasons };
      });
    },
  },

  async 'operation/read'({ id }, { tx }) {
    const receipt = await receipts.find(tx, id);
    if (receipt === undefined) {
      throw notFound(
        `There is no operation ${quote(id)}.`,
        'No call with this operationId was applied in the last seven days, so it is safe to send.',
        { id },
      );
    }
    if (receipt.state === 'erased') throw resultErased(id);
    return { id, method: receipt.method, result: resultOf(id, receipt) };
  },
};

export const statusFeature = { handlers: [runtimeHandlers] } satisfies Feature;
