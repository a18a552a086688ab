/** Carries one claimed run forward until it ends, waits or is lost: it reports the function's steps, and runs those that it may. */
import { setTimeout as sleep } from 'node:timers/promises';
import {
  concernsOneClaim,
  defaultLimits,
  type FunctionClaim,
  type HolonError,
  type HolonMethods,
  isUnfit,
  MAX_STEP_REPORTS,
  type ParamsOf,
  quote,
  type StepReport,
  whenStored,
} from '#protocol';
import { type Attempt, attemptStep, type Code } from './attempt.ts';
import { type Holon, waitingCall } from './calls.ts';
import type { Replay } from './replay.ts';
import type { Step } from './step.ts';

type Advance = Omit<ParamsOf<HolonMethods['function-run/advance']>, 'id' | 'claimToken' | 'after'>;

export interface Terms {
  readonly holon: Holon;
  readonly leaseMs: number;
  /** No further step starts, and the run is handed back once those that run have been reported. */
  readonly stopping: AbortSignal;
}

/** A run that has had nothing to report for this long gets a call of its own that renews its lease and listens for news. */
const LISTEN_AFTER_MS = 50;
/** Every accepted call leaves more than this share of the lease. */
const SAFE_SHARE = 3 / 4;
const MAX_REPORT_BYTES = defaultLimits.maxRecordBytes;

/** Both clocks, since one can be set back and the other stands still while the machine sleeps. */
export const moment = (): readonly [number, number] => [Date.now(), performance.now()];

export class Holder {
  readonly #terms: Terms;
  readonly #claim: FunctionClaim;
  readonly #replay: Replay;
  readonly #attempts = new Set<Attempt>();
  readonly #unsent: { readonly report: StepReport; readonly bytes: number }[] = [];
  readonly #readyCapabilities = new Set<Step>();
  #executing: Promise<void> | undefined;
  #listening: Promise<void> | undefined;
  #silence: NodeJS.Timeout | undefined;
  /** When the latest call that was accepted was sent. */
  #confirmedAt: ReturnType<typeof moment>;
  #isBehind: boolean;
  #mustAsk = false;
  #mayStart = true;
  #isRecovering: boolean;
  #holds = true;
  #failure: unknown;
  #isWoken = false;
  #onWake = (): void => {};

  constructor(terms: Terms, claim: FunctionClaim, replay: Replay, claimedAt: ReturnType<typeof moment>) {
    this.#terms = terms;
    this.#claim = claim;
    this.#replay = replay;
    this.#confirmedAt = claimedAt;
    this.#isBehind = replay.revision < claim.revision;
    this.#isRecovering = claim.recovering;
    replay.onChange = this.wake;
  }

  readonly wake = (): void => {
    this.#isWoken = true;
    this.#onWake();
  };

  /** Returns whether the run now waits, so that its replay can go on later from where it is. */
  async hold(): Promise<boolean> {
    this.#listenAfterSilence();
    try {
      return (await this.#drive()) === 'waiting';
    } catch (error) {
      this.#holds = false;
      for (const attempt of this.#attempts) attempt.abort(error);
      await Promise.all([this.#executing, ...Array.from(this.#attempts, ({ ended }) => ended)]);
      if (concernsOneClaim(error)) return false;
      throw error;
    } finally {
      clearTimeout(this.#silence);
    }
  }

  async #drive(): Promise<Advance['status']> {
    for (;;) {
      while (this.#isBehind) await this.#advance({});
      this.#isWoken = false;
      await this.#replay.play();
      if (this.#failure) throw this.#failure;
      if (this.#isBehind) continue;
      if (this.#replay.isLive) this.#act();
      const steps = this.#takeReports();
      const next = { steps, ...this.#release(steps) };
      if (steps.length + this.#unsent.length > 0 || next.status !== undefined || this.#mustAsk)
        await this.#report(next);
      else if (!this.#isWoken) await new Promise<void>((resume) => (this.#onWake = resume));
      if (!this.#holds) return next.status;
    }
  }

  get #isWindingDown(): boolean {
    return !this.#mayStart || this.#terms.stopping.aborted || this.#replay.ending !== undefined;
  }

  /** A worker that was frozen may have been replaced without having heard of it. */
  get #isLeaseSafe(): boolean {
    const [wall, steady] = this.#confirmedAt;
    return Math.max(Date.now() - wall, performance.now() - steady) < this.#terms.leaseMs * SAFE_SHARE;
  }

  #act(): void {
    const { changed, open } = this.#replay;
    // A retry has to know which steps were open together.
    const reportsEveryStart = this.#isRecovering || open.size > 1;
    for (const step of changed) {
      const { report, state, code, attempt } = step;
      // One whose start is on disk is run in any case, or it would count as cut off.
      const isStarted = code && state?.status === 'running' && state.attempts > attempt;
      const needsNoStart =
        code && !state && report.idempotent && !report.requiresApproval && !reportsEveryStart;
      if (!isStarted && this.#isWindingDown) continue;
      if (isStarted || needsNoStart) {
        // Checked for each, since the step before may have blocked the process.
        if ((this.#mustAsk ||= !this.#isLeaseSafe)) return;
        this.#run(step, code, state?.attempts ?? 1);
      } else if (state?.status === 'ready' && report.kind === 'capability') this.#readyCapabilities.add(step);
      else if (!state || state.status === 'ready') this.#unsent.push({ report, bytes: step.inputBytes });
      changed.delete(step);
    }
    for (const step of this.#readyCapabilities)
      if (step.state?.status !== 'ready') this.#readyCapabilities.delete(step);
    if (this.#readyCapabilities.size > 0 && !this.#isWindingDown) this.#executing ??= this.#execute();
  }

  #run(step: Step, code: Code, number: number): void {
    const { input: _input, ...report } = step.report;
    const attempt = attemptStep(this.#replay, report.key, code, (step.attempt = number));
    this.#attempts.add(attempt);
    void attempt.ended.then(({ outcome, bytes }) => {
      this.#attempts.delete(attempt);
      this.#unsent.push({ report: { ...report, outcome }, bytes });
      this.#isRecovering = false;
      this.wake();
    });
  }

  /** Holon runs capabilities itself, under the policy, in the process that this worker talks to. */
  async #execute(): Promise<void> {
    const { holon, leaseMs, stopping } = this.#terms;
    await whenStored(
      () => holon.call('workflow-run/execute-ready', { id: this.#claim.workflowRunId, leaseMs }),
      stopping,
    ).catch((error: unknown) => (this.#failure ??= error));
    this.#executing = undefined;
    this.#isBehind = true;
    this.wake();
  }

  #takeReports(): StepReport[] {
    let [count, bytes] = [0, 0];
    for (const next of this.#unsent) {
      if (count === MAX_STEP_REPORTS || (count > 0 && bytes + next.bytes > MAX_REPORT_BYTES)) break;
      bytes += next.bytes;
      count++;
    }
    const taken = this.#unsent.splice(0, count).map(({ report }) => report);
    if (!this.#isWindingDown) return taken;
    // The others are not opened or started after all, unless the run is resumed while it is still held.
    const { open, changed } = this.#replay;
    for (const { key, outcome } of taken) if (!outcome && open.has(key)) changed.add(open.get(key) as Step);
    return taken.filter(({ outcome }) => outcome);
  }

  /** Nothing, while a step runs or is about to. */
  #release(steps: readonly StepReport[]): Advance {
    const { ending, open, isLive } = this.#replay;
    const starts = steps.some(({ kind, outcome }) => kind === 'code' && !outcome);
    if (starts || this.#mustAsk || this.#executing || this.#attempts.size + this.#unsent.length > 0)
      return {};
    if (ending && isLive) return ending;
    if (this.#isWindingDown) return steps.length > 0 ? {} : { status: 'ready' };
    return open.size > 0 && isLive ? { status: 'waiting' } : {};
  }

  /** One value that Holon refuses must not lose the results that were sent with it. */
  async #report(advance: Advance): Promise<void> {
    const { steps = [], status } = advance;
    try {
      await this.#advance(advance);
    } catch (error) {
      if (!isUnfit(error)) throw error;
      const [only] = steps;
      if (steps.length > 1 || (only && status))
        for (const step of steps) await this.#report({ steps: [step] });
      else if (only?.outcome)
        await this.#advance({
          steps: [
            {
              ...only,
              outcome: {
                attempt: only.outcome.attempt,
                error: { ...refusal(error, only.key), retriable: false },
              },
            },
          ],
        });
      else if (only) this.#replay.end({ status: 'failed', error: refusal(error, only.key) });
      else await this.#advance({ status: 'failed', error: refusal(error) });
    }
  }

  async #advance(advance: Advance): Promise<void> {
    const { holon, stopping } = this.#terms;
    const { workflowRunId: id, claimToken } = this.#claim;
    const sentAt = moment();
    if (advance.waitMs === undefined) clearTimeout(this.#silence);
    const params = { id, claimToken, after: this.#replay.revision, ...advance };
    const { steps, revision, hasMore, holds, mayStart } = await whenStored(
      () => holon.call('function-run/advance', params),
      stopping,
    );
    if (!this.#holds) return;
    this.#replay.learn(steps, revision);
    this.#mayStart = mayStart;
    if (advance.waitMs !== undefined) {
      if (sentAt[1] > this.#confirmedAt[1]) this.#confirmedAt = sentAt;
      this.#isBehind ||= hasMore;
      return;
    }
    this.#confirmedAt = sentAt;
    this.#isBehind = hasMore;
    this.#mustAsk = false;
    this.#holds = holds;
    if (holds) this.#listenAfterSilence();
  }

  #listenAfterSilence(): void {
    const ms = Math.min(LISTEN_AFTER_MS, this.#terms.leaseMs / 3);
    if (!this.#listening) this.#silence = setTimeout(() => void (this.#listening = this.#listen()), ms);
  }

  async #listen(): Promise<void> {
    const { holon, leaseMs } = this.#terms;
    const waitMs = Math.ceil(Math.min(leaseMs / 3, defaultLimits.maxWaitMs));
    try {
      while (this.#holds) {
        const pause = sleep(Math.min(LISTEN_AFTER_MS, waitMs), undefined, { ref: false });
        await waitingCall(holon, waitMs, (ms) => this.#advance({ waitMs: ms }));
        this.wake();
        await pause;
      }
    } catch (error) {
      this.#failure ??= error;
      this.wake();
    }
  }
}

function refusal(
  { message, fix = '' }: HolonError,
  stepKey?: string,
): { kind: string; message: string; stepKey?: string } {
  const subject = stepKey === undefined ? 'The function’s result' : `The step ${quote(stepKey)}`;
  return { kind: 'value-refused', message: `${subject} could not be stored. ${message} ${fix}`, stepKey };
}
