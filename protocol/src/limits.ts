const KiB = 1024;
const MiB = 1024 * KiB;

/** What a connection may ask for. `runtime/initialize` reports these, so clients need not guess. */
export interface Limits {
  readonly maxFrameBytes: number;
  readonly maxDepth: number;
  readonly maxBatchSize: number;
  readonly maxWaitingCalls: number;
  readonly defaultPageItems: number;
  readonly maxPageItems: number;
  readonly maxPageBytes: number;
  readonly maxRecordBytes: number;
  readonly maxWaitMs: number;
}

export const defaultLimits: Limits = Object.freeze({
  // Room for a screenshot in base64, yet small enough to parse without stalling other callers.
  maxFrameBytes: 8 * MiB,
  // Far beyond real data, and far below what overflows a recursive validator or serializer.
  maxDepth: 128,
  // A batch is answered in one frame, so all its replies are held in memory together.
  maxBatchSize: 1000,
  // Each one holds a timer and is read again whenever its log may have grown.
  maxWaitingCalls: 256,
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

/** The smallest frame that holds an error with its fix, and the largest that is safe as a V8 string. */
export const frameBytesRange = { min: KiB, max: 256 * MiB } as const;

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
