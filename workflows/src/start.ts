import {
  defaultLimits,
  type HolonMethods,
  invalidParam,
  isBusy,
  pacer,
  type ParamsOf,
  retryTransient,
  type WorkflowRunWithSteps,
} from '#protocol';
import { type Holon, waitingCall } from './calls.ts';
import type { Workflow, WorkflowName } from './context.ts';
import { WorkflowError } from './errors.ts';
import { storable, type Stored } from './values.ts';
import { inputFault } from './workflow.ts';

type Creation = ParamsOf<HolonMethods['workflow-run/create']>;

export interface StartOptions
  extends Pick<
    Creation,
    'goalId' | 'trust' | 'metadata' | 'queue' | 'priority' | 'concurrencyKey' | 'machine'
  > {
  /** The same id again gives the same run, and starts nothing. */
  readonly id?: string;
  readonly startAt?: Date | string;
}

export interface RunHandle<Output = unknown> {
  readonly id: string;
  /** Waits for the run's end. It rejects with a `WorkflowError` if the run failed or was cancelled. */
  readonly result: (options?: { readonly signal?: AbortSignal }) => Promise<Output>;
}

/** Stores a new run for a worker to take. A workflow whose code is elsewhere is given by its name. */
export async function startWorkflow<Input, Output>(
  holon: Holon,
  workflow: Workflow<Input, Output> | WorkflowName,
  given: NoInfer<Input>,
  { startAt, ...options }: StartOptions = {},
): Promise<RunHandle<Stored<Output>>> {
  const { name, version, queue } = workflow;
  const { value: input } = storable(given, 'The input');
  const fault = inputFault(workflow, input);
  if (fault) throw invalidParam('/input', fault, 'Nothing was started.');
  const time = startAt instanceof Date ? startAt.toJSON() : startAt;
  const { id } = await holon.call('workflow-run/create', {
    queue,
    ...options,
    function: name,
    version,
    input,
    startAt: time,
    ifAbsent: true,
  });
  return { id, result: ({ signal } = {}) => resultOf(holon, id, signal) as Promise<never> };
}

async function resultOf(holon: Holon, id: string, signal: AbortSignal | undefined): Promise<unknown> {
  const read = (waitMs: number): Promise<WorkflowRunWithSteps> =>
    retryTransient(
      () => holon.call('workflow-run/read', { id, waitMs, untilEnded: true, stepLimit: 0 }, { signal }),
      isBusy,
    );
  for (const pace = pacer(); ; await pace(false)) {
    const { status, output, error } = await waitingCall(holon, defaultLimits.maxWaitMs / 2, read);
    if (status === 'succeeded') return output;
    if (status === 'failed' || status === 'cancelled')
      throw new WorkflowError(error ?? { kind: 'cancelled', message: `The run ${id} was cancelled.` });
  }
}
