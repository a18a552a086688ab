/** Enough for a commit and a flush, and less than supervisors wait before they send SIGKILL. */
const GRACE_MS = 5000;
const SIGNALS = ['SIGTERM', 'SIGINT'] as const;

export interface Shutdown {
  readonly begin: () => void;
  readonly dispose: () => void;
}

/** On SIGTERM or SIGINT, calls `stop`; and exits quietly if it has not been disposed of in five seconds. */
export function onShutdown(stop: () => void): Shutdown {
  let deadline: NodeJS.Timeout | undefined;
  const begin = (): void => {
    deadline ??= setTimeout(() => process.exit(0), GRACE_MS);
    stop();
  };
  for (const signal of SIGNALS) process.on(signal, begin);
  return {
    begin,
    dispose() {
      for (const signal of SIGNALS) process.off(signal, begin);
      clearTimeout(deadline);
    },
  };
}
