import { cancelled } from '#protocol';
import type { Case } from './case-format.ts';
import { Failure } from './failure.ts';
import { runStep } from './run-step.ts';
import { Stage, type Subject } from './stage.ts';

export interface CaseFailure {
  readonly message: string;
  readonly transcript: string[];
}

export interface Bounds {
  readonly timeoutMs: number;
  readonly signal: AbortSignal | undefined;
}

export interface Runnable extends Pick<Case, 'id' | 'suite' | 'requires'> {
  readonly needs?: string;
  /** Its subject runs on the runner's own thread. */
  readonly inProcess?: boolean;
  readonly play: (bounds: Bounds) => Promise<CaseFailure | undefined>;
}

/** Where a case that has passed leaves its server for the next. Whoever makes one strikes its stage at the end. */
export interface SharedStage {
  stage?: Stage;
}

/** The message of the `Failure` that `play` ends with, if any. Running out of time is one. */
export async function failureOf(
  play: () => Promise<void>,
  { timeoutMs, signal }: Bounds,
): Promise<string | undefined> {
  let giveUp: (reason: Error) => void = () => {};
  const interrupted = new Promise<never>((_, reject) => (giveUp = reject));
  const timer = setTimeout(() => giveUp(new Failure(`Timed out after ${timeoutMs} ms.`)), timeoutMs);
  const abort = (): void => giveUp(cancelled());
  signal?.addEventListener('abort', abort);
  try {
    await Promise.race([play(), interrupted]);
    return undefined;
  } catch (error) {
    if (error instanceof Failure) return error.message;
    throw error;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}

/** Returns what went wrong, if anything. It throws only when the case could not be run at all. */
export async function runCase(
  testCase: Case,
  subject: Subject,
  bounds: Bounds,
  shared?: SharedStage,
): Promise<CaseFailure | undefined> {
  const stage = shared?.stage ?? new Stage(testCase, subject);
  stage.transcript.clear();
  const { steps, setUpSteps = 0 } = testCase;
  let where = '';
  let hasPassed = false;
  async function play(): Promise<void> {
    for (const [index, step] of steps.entries()) {
      const [verb, what] = Object.entries(step).find(([key]) => key !== 'on') ?? [];
      const on = step.on ?? 'main';
      where = 'The handshake';
      if (!('exits' in step)) await stage.peer(on);
      const number = index < setUpSteps ? `Set-up step ${index + 1}` : `Step ${index + 1 - setUpSteps}`;
      where = `${number} (${verb}${typeof what === 'string' ? ` ${what}` : ''})`;
      stage.transcript.add(on, '!!', where);
      await runStep(step, stage);
    }
    where = 'At the end';
    const printed = stage.servers.map((server) => server.stderr + JSON.stringify(server.envelopes)).join();
    if (printed.includes(String(stage.saved.token))) throw new Failure('The server printed its token.');
    hasPassed = true;
  }

  const failure = await failureOf(play, bounds)
    .then((message) => message && `${where}: ${message}`)
    .finally(async () => {
      if (shared) shared.stage = hasPassed && stage.isIntact ? stage : undefined;
      if (!shared?.stage) await stage.strike();
    });
  const startError = stage.servers.find((server) => server.startError)?.startError;
  if (startError) throw startError;
  // Read only now, so that it has a dying server's last words.
  return failure === undefined ? undefined : { message: failure, transcript: stage.transcript.lines() };
}
