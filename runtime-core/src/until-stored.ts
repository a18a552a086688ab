import { setTimeout as sleep } from 'node:timers/promises';
import { HolonError } from '#protocol';
import { isTransient } from '#store';

const [FIRST_PAUSE_MS, MAX_PAUSE_MS] = [20, 500];
/** How long it goes on trying once it has been told to stop. */
const GRACE_MS = 3000;

/**
 * For a transaction that follows a side effect, which cannot be done again to get its outcome back. It is
 * retried for as long as the lock is held, the disk is full or the server is away. One whose commit went
 * unanswered is retried only if it is `idempotent`.
 */
export async function untilStored<Result>(
  transaction: () => Promise<Result>,
  stop: AbortSignal,
  idempotent: boolean,
): Promise<Result> {
  let giveUpAt: number | undefined;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
    try {
      return await transaction();
    } catch (error) {
      if (!isTransient(error)) throw error;
      if (stop.aborted) giveUpAt ??= performance.now() + GRACE_MS;
      if (performance.now() > (giveUpAt ?? Infinity) || (error.kind === 'connection_lost' && !idempotent))
        throw outcomeNotStored(error);
      if (pauseMs === FIRST_PAUSE_MS)
        process.emitWarning(
          `Work has been done that cannot be recorded yet. Holon keeps trying. ${error.message}`,
        );
    }
    await sleep(pauseMs);
  }
}

/** Never `busy`, which would tell the caller that nothing happened. */
export function outcomeNotStored(cause: HolonError): HolonError {
  if (cause.details?.begun) return cause;
  return new HolonError(
    'storage_failed',
    `The work had begun, and its outcome was not stored. ${cause.message}`,
    {
      fix: 'Check whether it took effect before you do it again. A step that was cut off waits for a decision in the inbox.',
      details: { begun: true, lasting: true },
      cause,
    },
  );
}
