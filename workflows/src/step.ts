import type { FunctionStep, StepReport } from '#protocol';
import type { Code } from './attempt.ts';
import { WorkflowError } from './errors.ts';
import { mayBeCaughtLate } from './late-catches.ts';

/** A step that a function has come to. To the function it is a promise, which notices whether anybody awaits it. */
export class Step implements Promise<never> {
  readonly [Symbol.toStringTag] = 'Promise';
  readonly report: StepReport;
  readonly inputBytes: number;
  readonly code: Code | undefined;
  /** As it was last heard of. Unset until it has been reported. */
  state: FunctionStep | undefined;
  /** The latest attempt that this worker has begun. */
  attempt = 0;
  readonly #unawaited: Set<Step>;
  readonly #promise: Promise<never>;
  #resolve!: (output: never) => void;
  #reject!: (error: unknown) => void;

  /** It stays in `unawaited` until it is awaited. */
  constructor(report: StepReport, inputBytes: number, code: Code | undefined, unawaited: Set<Step>) {
    this.report = report;
    this.inputBytes = inputBytes;
    this.code = code;
    this.#unawaited = unawaited.add(this);
    this.#promise = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  settle(): void {
    const { key, error, status, output } = this.state as FunctionStep;
    if (status !== 'failed') return this.#resolve(output as never);
    // The function may come to await it later, or never.
    this.#promise.catch(() => {});
    this.#reject(
      mayBeCaughtLate(new WorkflowError({ ...(error as NonNullable<typeof error>), stepKey: key })),
    );
  }

  // oxlint-disable-next-line unicorn/no-thenable -- It is meant to be awaited.
  then<Result = never, Recovered = never>(
    onResult?: ((result: never) => Result | PromiseLike<Result>) | null,
    onError?: ((error: unknown) => Recovered | PromiseLike<Recovered>) | null,
  ): Promise<Result | Recovered> {
    this.#unawaited.delete(this);
    return this.#promise.then(onResult, onError);
  }

  catch<Recovered = never>(
    onError?: ((error: unknown) => Recovered | PromiseLike<Recovered>) | null,
  ): Promise<Recovered> {
    return this.then(undefined, onError);
  }

  finally(onEnd?: (() => void) | null): Promise<never> {
    return this.then().finally(onEnd);
  }
}
