import { setTimeout as sleep } from 'node:timers/promises';
import { type Caller, defaultLimits, type HolonMethods } from '#protocol';

/** A `Runtime`, or a client. */
export type Holon = Pick<Caller<HolonMethods>, 'call'>;

/** Leaves the other half of a connection's places to its claims, and to whatever else its user waits for. */
const MAX_WAITS = defaultLimits.maxWaitingCalls / 2;
const POLL_MS = 250;

const waits = new WeakMap<Holon, number>();

/** Makes a call that waits for news. When too many do so on one connection, it pauses and then only asks. */
export async function waitingCall<Result>(
  holon: Holon,
  waitMs: number,
  call: (waitMs: number) => Promise<Result>,
): Promise<Result> {
  const count = (by: number): unknown => waits.set(holon, (waits.get(holon) ?? 0) + by);
  if ((waits.get(holon) ?? 0) >= MAX_WAITS) return sleep(Math.min(waitMs, POLL_MS)).then(() => call(0));
  count(1);
  return call(waitMs).finally(() => count(-1));
}
