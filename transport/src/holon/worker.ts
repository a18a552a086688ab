import { setMaxListeners } from 'node:events';
import {
  type Awaitable,
  type Caller,
  type Claim,
  concernsOneClaim,
  DEFAULT_LEASE_MS,
  defaultLimits,
  describeThrown,
  type HolonError,
  type HolonMethods,
  invalidParam,
  isUnfit,
  pacer,
  type ParamsOf,
  whenStored,
} from '#protocol';

export interface WorkerOptions {
  /**
   * Does a step. What it returns is the step's output, and what it throws fails the attempt. An error's `kind`
   * is kept, and one with `retriable: false` ends the retries. `signal` aborts when a renewal finds that the step is no longer this worker's.
   */
  readonly handler: (claim: Claim, context: { readonly signal: AbortSignal }) => Awaitable<unknown>;
  /** Left out, it takes steps from every queue. */
  readonly queue?: string;
  readonly workerId?: string;
  /** How many steps it does at once. Default 1. */
  readonly concurrency?: number;
  /** Renewed at a third of this. Default 30,000. */
  readonly leaseMs?: number;
  /** Stops the claiming. The steps in hand are finished and reported first. */
  readonly signal?: AbortSignal;
  /** Told of a result that was refused, as after a cancel. Default: a process warning. */
  readonly onRefused?: (error: HolonError, claim: Claim) => void;
}

type Holon = Pick<Caller<HolonMethods>, 'call'>;
type Report = Omit<ParamsOf<HolonMethods['workflow-run/set-step-status']>, 'id' | 'stepKey' | 'claimToken'>;

/** Claims external steps, keeps their leases and reports on them, through a client or an embedded runtime. */
export async function runWorker(holon: Holon, options: WorkerOptions): Promise<void> {
  const {
    handler,
    queue,
    workerId = `node-${process.pid}`,
    concurrency = 1,
    leaseMs = DEFAULT_LEASE_MS,
  } = options;
  const { maxWaitingCalls, maxWaitMs } = defaultLimits;
  if (typeof handler !== 'function') throw invalidParam('/handler', 'must be a function');
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > maxWaitingCalls)
    throw invalidParam('/concurrency', `must be a whole number from 1 to ${maxWaitingCalls}`);
  const broken = new AbortController();
  const stopping = AbortSignal.any([broken.signal, ...(options.signal ? [options.signal] : [])]);
  setMaxListeners(0, stopping);
  const onRefused: NonNullable<WorkerOptions['onRefused']> =
    options.onRefused ??
    ((error, { stepKey }) => process.emitWarning(`The result of ${stepKey} was refused. ${error.message}`));

  const send = ({ workflowRunId: id, stepKey, claimToken }: Claim, report: Report): Promise<unknown> =>
    holon.call('workflow-run/set-step-status', { id, stepKey, claimToken, ...report });

  async function attempt(claim: Claim): Promise<Report> {
    const lost = new AbortController();
    const renewal = setInterval(() => {
      send(claim, { status: 'running' }).catch(
        (error: unknown) => concernsOneClaim(error) && lost.abort(error),
      );
    }, leaseMs / 3);
    // A signal is costly to make, and many handlers never look at it.
    const context = {
      get signal(): AbortSignal {
        return lost.signal;
      },
    };
    try {
      return { status: 'succeeded', output: await handler(claim, context) };
    } catch (error) {
      return { status: 'failed', error: describeThrown(error) };
    } finally {
      clearInterval(renewal);
    }
  }

  const untilStored = <Result>(call: () => Promise<Result>): Promise<Result> => whenStored(call, stopping);

  async function report(claim: Claim, result: Report): Promise<void> {
    try {
      await untilStored(() => send(claim, result));
    } catch (error) {
      if (!concernsOneClaim(error)) throw error;
      onRefused(error, claim);
      // The step has done its work, and reporting a failure or nothing at all would get it repeated.
      if (isUnfit(error) && result.status === 'succeeded')
        await untilStored(() => send(claim, { ...result, output: { omitted: error.message } })).catch(
          () => {},
        );
    }
  }

  async function work(): Promise<void> {
    let reporting: Promise<void> | undefined;
    const wanted = { workerId, queue, leaseMs, waitMs: maxWaitMs / 2 };
    const pace = pacer();
    while (!stopping.aborted) {
      // Sent right behind the report, so that the two share a commit.
      const claiming = untilStored(() => holon.call('workflow-run/claim-step', wanted, { signal: stopping }));
      const { claim } = await claiming.catch((error: unknown) => {
        if (!stopping.aborted) broken.abort(error);
        return { claim: null };
      });
      await reporting;
      if (claim)
        reporting = report(claim, await attempt(claim)).catch((error: unknown) => broken.abort(error));
      else if (!stopping.aborted) await pace(false);
    }
    await reporting;
  }

  await Promise.all(Array.from({ length: concurrency }, work));
  broken.signal.throwIfAborted();
}
