import { HolonError, quote, type RuntimeMethods, type RuntimeStatus } from '#protocol';
import { countOpenTurns, type Health, receipts } from '#store';
import type { DomainHandlers } from '../context.ts';
import { resultErased } from '../operations.ts';

/** The status of a database that holds no work, or is not there at all. */
export function idleStatus(initialized: boolean, { backpressure, failure }: Health): RuntimeStatus {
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

export const runtimeHandlers: DomainHandlers<RuntimeMethods> = {
  async 'runtime/status'(_, context) {
    const { running, waiting } = await countOpenTurns(context);
    return { ...idleStatus(true, context.services.health()), active: running, pending: waiting };
  },

  async 'operation/read'({ id }, { tx }) {
    const [receipt] = await receipts.find.rows(tx, { id });
    if (receipt === undefined) {
      throw new HolonError('not_found', `There is no operation ${quote(id)}.`, {
        fix: 'No call with this operationId was applied in the last seven days, so it is safe to send.',
        details: { id },
      });
    }
    if (receipt.state === 'erased') throw resultErased(id);
    return { id, method: receipt.method, result: JSON.parse(receipt.result ?? 'null') };
  },
};
