import { useEffect, useState } from 'preact/hooks';
import type { CallError } from './client.ts';

const changes = new EventTarget();

/** Makes every query ask again now, after a decision or a reconnect. */
export function refresh(): void {
  changes.dispatchEvent(new Event('change'));
}

/** Resolves after a time, or sooner on a refresh or an abort. */
export function pause(ms: number | undefined, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = ms && setTimeout(done, ms);
    changes.addEventListener('change', done);
    signal.addEventListener('abort', done);
    function done(): void {
      clearTimeout(timer);
      changes.removeEventListener('change', done);
      signal.removeEventListener('abort', done);
      resolve();
    }
  });
}

/** Runs for as long as the component is shown with these keys. */
export function useTask(task: (signal: AbortSignal) => Promise<void>, keys: readonly unknown[]): void {
  useEffect(() => {
    const gone = new AbortController();
    void task(gone.signal);
    return () => gone.abort();
  }, [...keys]);
}

export interface Query<Data> {
  readonly data?: Data;
  readonly error?: CallError;
}

/** What was loaded stays on show while the host is out of reach. */
export function useQuery<Data>(
  load: (signal: AbortSignal) => Promise<Data>,
  keys: readonly unknown[],
  everyMs?: number,
): Query<Data> {
  const [query, setQuery] = useState<Query<Data>>({});
  useTask(async (signal) => {
    while (!signal.aborted) {
      const outcome = await load(signal).then(
        (data): Query<Data> => ({ data }),
        (error: CallError): Query<Data> => ({ error }),
      );
      if (signal.aborted) return;
      const lost = outcome.error?.kind === 'connection_lost';
      if (!lost) setQuery(outcome);
      await pause(lost ? 500 : everyMs, signal);
    }
  }, keys);
  return query;
}

export function useRoute(): string[] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const moved = (): void => setHash(location.hash);
    addEventListener('hashchange', moved);
    return () => removeEventListener('hashchange', moved);
  }, []);
  return hash
    .split('/')
    .slice(1)
    .map((part) => part.replaceAll('%3A', ':'));
}
