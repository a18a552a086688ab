import { describeThrown, type ReportedFailure, type StepFailure } from '#protocol';

/** Thrown by a step, it ends the retries. Any error with `retriable: false` does the same. */
export class NonRetriableError extends Error {
  override readonly name: string = 'NonRetriableError';
  readonly retriable = false;
  readonly kind: string | undefined;

  constructor(message: string, options?: { readonly kind?: string; readonly cause?: unknown }) {
    super(message, options);
    this.kind = options?.kind;
  }
}

/** A failure as it was stored: of a step, thrown into its function, or of a run. It has the `name` of the error that caused it. */
export class WorkflowError extends Error {
  /** The original's, or Holon's own, such as `timed-out` or `gate-rejected`. */
  readonly kind: string;
  readonly stepKey: string | undefined;

  constructor({ name = 'WorkflowError', kind, message, stepKey }: StepFailure) {
    super(message);
    this.name = name;
    this.kind = kind;
    this.stepKey = stepKey;
  }
}

export function failureOf(thrown: unknown, kind: string): ReportedFailure {
  return { kind, ...describeThrown(thrown), ...(thrown instanceof Error && { name: thrown.name }) };
}

/** The error, its cause, and so on. */
export function causesOf(thrown: unknown): Error[] {
  const chain: Error[] = [];
  for (let error = thrown; error instanceof Error && !chain.includes(error); error = error.cause)
    chain.push(error);
  return chain;
}

/** The step whose failure this is, or was caused by. */
export function blamedStep(thrown: unknown): string | undefined {
  return causesOf(thrown).find((error) => error instanceof WorkflowError)?.stepKey;
}
