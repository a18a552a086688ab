/** A queue's limits, which hold across all workers because each claim checks them under the queue's lock. */
import { type Context, type FeatureHandlers, later, pageByKey, wakeQueue } from '#engine';
import type { QueueLimits, QueueMethods } from '#protocol';
import { queues, queueStarts } from '#store';

const unlimited = (name: string): QueueLimits => ({
  name,
  concurrency: null,
  rateLimit: null,
  paused: false,
});
/** Another process's clock can be a little ahead. A start from further in the future is from before the clock was set back. */
const CLOCK_SKEW_MS = 5000;
const LATEST = Number.MAX_SAFE_INTEGER;

export const queueHandlers: FeatureHandlers<QueueMethods> = {
  async 'queue/set'(params, context) {
    const { name } = params;
    const before = (await queues.limitsOf(context.tx, name)) ?? unlimited(name);
    const { concurrency = before.concurrency, rateLimit = before.rateLimit, paused = before.paused } = params;
    const limits = { name, concurrency, rateLimit, paused };
    await queues.set(context.tx, limits);
    wakeQueue(context, name);
    return limits;
  },

  async 'queue/list'(paging, context) {
    const { tx, now } = context;
    const byName = <Row extends { name: string }>(rows: Row[]): Map<string, Row> =>
      new Map(rows.map((row) => [row.name, row]));
    const limits = byName(await queues.all(tx));
    const held = byName(await queues.held(tx, { now }));
    const claimable = byName(await queues.claimable(tx, { now }));
    return pageByKey(
      {
        name: 'queues',
        keyOf: (name: string) => name,
        entries: () => [...new Set([...limits.keys(), ...held.keys(), ...claimable.keys()])],
        async load(name) {
          const { count: depth = 0, at } = claimable.get(name) ?? {};
          const oldestAgeMs = at === undefined ? null : Date.parse(now) - Date.parse(at);
          return {
            item: {
              ...(limits.get(name) ?? unlimited(name)),
              depth,
              running: held.get(name)?.count ?? 0,
              oldestAgeMs,
            },
          };
        },
      },
      paging,
      context.limits,
    );
  },
};

/** 0 if the queue lets a claim through now, and otherwise how long until the clock alone may change that. */
export async function queueWaitMs({ tx, now }: Context, name: string, isStart: boolean): Promise<number> {
  const limits = await queues.limitsOf(tx, name);
  if (limits === undefined) return 0;
  const { concurrency, rateLimit, paused } = limits;
  if (paused) return Number.POSITIVE_INFINITY;
  if (rateLimit && isStart) {
    const [latest] = await queueStarts.upTo(tx, { name, number: LATEST });
    const [oldest] = await queueStarts.upTo(tx, {
      name,
      number: (latest?.number ?? 0) - rateLimit.count + 1,
    });
    const freeAt = oldest && oldest.at <= later(now, CLOCK_SKEW_MS) ? later(oldest.at, rateLimit.perMs) : now;
    if (freeAt > now) return Date.parse(freeAt) - Date.parse(now);
  }
  const held =
    concurrency === null ? undefined : (await queues.held(tx, { now })).find((one) => one.name === name);
  return held && held.count >= (concurrency as number) ? Date.parse(held.at) - Date.parse(now) : 0;
}

/** For a claim that is about to be made. The answer holds until the transaction ends. */
export async function hasRoom(context: Context, name: string, isStart: boolean): Promise<boolean> {
  const limits = await queues.limitsOf(context.tx, name);
  if (limits === undefined) return true;
  if (limits.concurrency !== null || limits.rateLimit) await queues.lock(context.tx, name, context.now);
  return (await queueWaitMs(context, name, isStart)) === 0;
}

export async function countStart({ tx, now }: Context, name: string): Promise<void> {
  const rateLimit = (await queues.limitsOf(tx, name))?.rateLimit;
  if (!rateLimit) return;
  const [latest] = await queueStarts.upTo(tx, { name, number: LATEST });
  const number = (latest?.number ?? 0) + 1;
  await queueStarts.add(tx, { name, number, at: now });
  await queueStarts.forgetUpTo(tx, { name, number: number - rateLimit.count });
}
