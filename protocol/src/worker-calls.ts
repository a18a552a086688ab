/** What the workers of graphs and of functions have in common. */
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import type { JsonObject } from '#rpc';
import { HolonError } from './errors.ts';
import { retryTransient } from './retry-transient.ts';

const STORAGE_RETRY_MS = 500;
const UNFIT: ReadonlySet<string> = new Set(['invalid_params', 'invalid_request', 'frame_too_large']);
const OF_ONE_CLAIM: ReadonlySet<string> = new Set([...UNFIT, 'stale_claim', 'not_found', 'invalid_state']);

/** A step cannot be done again to get its result back, so a database that is locked or full is waited for. */
export async function whenStored<Result>(
  call: () => Promise<Result>,
  stopping: AbortSignal,
): Promise<Result> {
  for (; ; await sleep(STORAGE_RETRY_MS)) {
    try {
      return await retryTransient(call);
    } catch (error) {
      const { kind, details } = error instanceof HolonError ? error : ({} as HolonError);
      if (stopping.aborted || !(kind === 'busy' || (kind === 'storage_failed' && !details?.lasting)))
        throw error;
    }
  }
}

/** Whether a report was refused for what it holds. */
export function isUnfit(error: unknown): error is HolonError {
  return error instanceof HolonError && UNFIT.has(error.kind);
}

/** Any other error would meet the next claim too, and ends the worker. */
export function concernsOneClaim(error: unknown): error is HolonError {
  return error instanceof HolonError && OF_ONE_CLAIM.has(error.kind);
}

/** What a worker reports of something that was thrown. */
export function describeThrown(thrown: unknown): { message: string; kind?: string; retriable?: false } {
  const text =
    thrown instanceof Error
      ? thrown.message || thrown.name
      : typeof thrown === 'string'
        ? thrown
        : inspect(thrown);
  const { kind, retriable } = Object(thrown) as JsonObject;
  return {
    message: text.slice(0, 1000),
    ...(typeof kind === 'string' && { kind }),
    ...(retriable === false && { retriable }),
  };
}
