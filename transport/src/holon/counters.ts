import { Counters, type ErrorKind, mapValues } from '#protocol';
import type { Gate, Traffic } from '../gate.ts';

export function zeroCounters(): Counters {
  return mapValues(Counters.properties, () => 0) as Counters;
}

export function addCounters(total: Counters, more: Counters): Counters {
  return mapValues(total, (count, name) => count + more[name as keyof Counters]) as Counters;
}

export function countersOf({ refusals, ...totals }: Traffic, { isOpen, auth }: Gate): Counters {
  const refused = (kind: ErrorKind): number => refusals[kind] ?? 0;
  return {
    ...totals,
    preInitializeBlocked: refused('not_initialized'),
    remoteAuthFailures: refused('remote_auth_required') + refused('remote_auth_invalid'),
    remoteForbidden: refused('remote_forbidden'),
    oversizedFrames: refused('frame_too_large'),
    malformedFrames: refused('parse_error'),
    invalidRequests: refused('invalid_request'),
    remoteSessionsAccepted: Number(isOpen && auth.needsToken),
  };
}
