import { invalidParam } from '#protocol';

/** Takes a time that has the shape of RFC 3339. One that is in UTC already keeps its spelling. */
export function toUtc(time: string, path: string): string {
  const instant = new Date(time);
  const day = time.slice(0, 10);
  // Date rolls 30 February over into March without complaint.
  const real = !Number.isNaN(instant.getTime()) && new Date(day).toISOString().startsWith(day);
  const utc = real ? instant.toISOString() : '';
  if (!/^\d{4}-/.test(utc)) throw invalidParam(path, 'is not a date and time that exists');
  return time.endsWith('Z') ? time : utc;
}

/** Formatting a time is slow, and the calls of one group mostly share a millisecond. */
export function timestamps(clock: (() => Date) | undefined): () => string {
  let formattedMs = Number.NaN;
  let formatted = '';
  return () => {
    const ms = clock ? clock().getTime() : Date.now();
    if (ms !== formattedMs) formatted = new Date((formattedMs = ms)).toISOString();
    return formatted;
  };
}
