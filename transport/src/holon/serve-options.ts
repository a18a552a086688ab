import { defaultLimits, frameBytesRange, invalidParam, type Limits, limitsForFrame } from '#protocol';

export interface ServeOptions {
  /** The largest frame in either direction. Default 8 MiB. */
  readonly maxFrameBytes?: number;
  /** Gets the cause of each `internal_error`, which the peer is never told. Default: print it on stderr. */
  readonly onError?: (cause: unknown) => void;
}

export function resolveServeOptions({ maxFrameBytes, onError = printCause }: ServeOptions): {
  limits: Limits;
  onError: (cause: unknown) => void;
} {
  if (maxFrameBytes === undefined) return { limits: defaultLimits, onError };
  const { min, max } = frameBytesRange;
  if (!Number.isInteger(maxFrameBytes) || maxFrameBytes < min || maxFrameBytes > max) {
    throw invalidParam('/maxFrameBytes', `must be a whole number from ${min} to ${max}`, 'Give it in bytes.');
  }
  return { limits: limitsForFrame(maxFrameBytes), onError };
}

function printCause(cause: unknown): void {
  console.error('Internal error:', cause);
}
