const KiB = 1024;
const MiB = 1024 * KiB;

/** What one connection may ask for. */
export interface ConnectionLimits {
  readonly maxFrameBytes: number;
  readonly maxDepth: number;
  readonly maxBatchSize: number;
  readonly maxWaitingCalls: number;
}

export const connectionLimits: ConnectionLimits = Object.freeze({
  // Room for a screenshot in base64, yet small enough to parse without stalling other callers.
  maxFrameBytes: 8 * MiB,
  // Far beyond real data, and far below what overflows a recursive validator or serializer.
  maxDepth: 128,
  // A batch is answered in one frame, so all its replies are in memory together.
  maxBatchSize: 1000,
  // Each one keeps its request in memory, and may keep a timer.
  maxWaitingCalls: 256,
});

/** The smallest frame that fits an error with its fix, and the largest that is safe as a V8 string. */
export const frameBytesRange = { min: KiB, max: 256 * MiB } as const;
