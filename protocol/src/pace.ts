/** A server that does not wait is asked this often. */
const POLL_MS = 100;
/** A server in this process can answer without the event loop ever turning, and then no timer or abort is seen. */
const MAX_BUSY_MS = 20;

/** Keeps a loop of waiting calls from spinning when they are answered at once. Call it after each. */
export function pacer(): (foundSomething: boolean) => Promise<void> | undefined {
  let [calledAt, pausedAt] = [performance.now(), performance.now()];
  return (foundSomething) => {
    const now = performance.now();
    const pauseMs = foundSomething ? 0 : POLL_MS - (now - calledAt);
    calledAt = now;
    if (pauseMs <= 0 && now - pausedAt < MAX_BUSY_MS) return undefined;
    return new Promise<void>((resume) =>
      pauseMs > 0 ? setTimeout(resume, pauseMs) : setImmediate(resume),
    ).then(() => {
      calledAt = pausedAt = performance.now();
    });
  };
}
