import { type ConnectionLimits, connectionLimits, stringifyJson } from '#rpc';

const MiB = 1024 * 1024;

/** What a connection may ask for. `runtime/initialize` reports these, so clients need not guess. */
export interface Limits extends ConnectionLimits {
  readonly defaultPageItems: number;
  readonly maxPageItems: number;
  readonly maxPageBytes: number;
  readonly maxRecordBytes: number;
  readonly maxWaitMs: number;
}

export const defaultLimits: Limits = Object.freeze({
  ...connectionLimits,

  defaultPageItems: 100,
  maxPageItems: 1000,
  // Half a frame, so that a page always fits with its envelope.
  maxPageBytes: 4 * MiB,
  // Half a page, so that every record that was accepted can also be listed.
  maxRecordBytes: 2 * MiB,
  // Short enough that a follower notices a dead peer, long enough that idling costs nothing.
  maxWaitMs: 60_000,
});

/** Kept free in a reply for the JSON-RPC envelope and a page's own fields. */
export const envelopeBytes = 256;

/** Pages and records shrink with a smaller frame, so that whatever is accepted can be answered. */
export function limitsForFrame(maxFrameBytes: number): Limits {
  const room = maxFrameBytes - envelopeBytes;
  return {
    ...defaultLimits,
    maxFrameBytes,
    maxPageBytes: Math.min(defaultLimits.maxPageBytes, maxFrameBytes),
    maxRecordBytes: Math.min(defaultLimits.maxRecordBytes, room),
  };
}

const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;

export function wireBytes(value: unknown): number {
  if (typeof value === 'string' && value.length < 64 && NEEDS_NO_ESCAPE.test(value)) return value.length + 2;
  return Buffer.byteLength(stringifyJson(value));
}
