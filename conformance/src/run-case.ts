import { cancelled } from '#protocol';
import type { Case } from './case-format.ts';
import { Failure } from './failure.ts';
import { runStep } from './run-step.ts';
import { Stage, type Subject } from './stage.ts';

export interface CaseFailure {
  readonly message: string;
  readonly transcript: string[];
}

/** Returns what went wrong, if anything. It throws only when the case could not be run at all. */
export async function runCase(
  testCase: Case,
  subject: Subject,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<CaseFailure | undefined> {
  const stage = new Stage(testCase, subject);
  let where = '';
  async function play(): Promise<void> {
    for (const [index, step] of testCase.steps.entries()) {
      const [verb, what] = Object.entries(step).find(([key]) => key !== 'on') ?? [];
      where = 'The handshake';
      if (!('exits' in step)) await stage.peer(step.on ?? 'main');
      where = `Step ${index + 1} (${verb}${typeof what === 'string' ? ` ${what}` : ''})`;
      await runStep(step, stage);
    }
    where = 'At the end';
    const printed = stage.servers.map((server) => server.stderr + JSON.stringify(server.envelopes)).join();
    if (printed.includes(String(stage.saved.token))) throw new Failure('The server printed its token.');
  }

  let giveUp: (reason: Error) => void = () => {};
  const interrupted = new Promise<never>((_, reject) => (giveUp = reject));
  const timer = setTimeout(() => giveUp(new Failure(`Timed out after ${timeoutMs} ms.`)), timeoutMs);
  const abort = (): void => giveUp(cancelled());
  signal?.addEventListener('abort', abort);
  let message: string | undefined;
  try {
    await Promise.race([play(), interrupted]);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    message = `${where}: ${error.message}`;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
    await stage.strike();
  }
  const startError = stage.servers.find((server) => server.startError)?.startError;
  if (startError) throw startError;
  // Read only now, so that it has a dying server's last words.
  return message === undefined ? undefined : { message, transcript: stage.transcript.lines() };
}
