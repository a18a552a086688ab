/** Resolves with true at the change, and with false at the deadline or when a signal aborts. */
export function changesBefore(
  changed: Promise<void>,
  deadline: number,
  signals: AbortSignal[],
): Promise<boolean> {
  const remaining = deadline - performance.now();
  if (remaining <= 0 || signals.some((signal) => signal.aborted)) return Promise.resolve(false);
  return new Promise((resolve) => {
    const giveUp = (): void => settle(false);
    const timer = setTimeout(giveUp, Math.ceil(remaining));
    for (const signal of signals) waitersOn(signal).add(giveUp);
    void changed.then(() => settle(true));

    function settle(didChange: boolean): void {
      clearTimeout(timer);
      for (const signal of signals) waitersOn(signal).delete(giveUp);
      resolve(didChange);
    }
  });
}

const waiters = new WeakMap<AbortSignal, Set<() => void>>();

/** A signal searches its list of listeners whenever one comes or goes, and a thousand waits may share one signal. */
function waitersOn(signal: AbortSignal): Set<() => void> {
  const known = waiters.get(signal);
  if (known) return known;
  const own = new Set<() => void>();
  waiters.set(signal, own);
  signal.addEventListener('abort', () => own.forEach((giveUp) => giveUp()), { once: true });
  return own;
}
