import { Counters, type ErrorKind, mapValues } from '#protocol';

export function zeroCounters(): Counters {
  return mapValues(Counters.properties, () => 0) as Counters;
}

export function addCounters(total: Counters, more: Counters): Counters {
  return mapValues(total, (count, name) => count + more[name as keyof Counters]) as Counters;
}

const refusalCounters: Partial<Record<ErrorKind, keyof Counters>> = {
  not_initialized: 'preInitializeBlocked',
  remote_auth_required: 'remoteAuthFailures',
  remote_auth_invalid: 'remoteAuthFailures',
  remote_forbidden: 'remoteForbidden',
  frame_too_large: 'oversizedFrames',
  parse_error: 'malformedFrames',
  invalid_request: 'invalidRequests',
};

/** For what the framer, the envelope check or the gate refused. A handler's errors are not theirs. */
export function countRefusal(counters: Counters, kind: ErrorKind): void {
  const name = refusalCounters[kind];
  if (name) counters[name]++;
}
