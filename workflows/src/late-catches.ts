/**
 * A function may start a branch, await something else, and come back for the branch's failure days later. Node ends the
 * process for such a rejection, and would end every worker that then replayed the run.
 */
import { causesOf } from './errors.ts';

const stepFailures = new WeakSet<Error>();
let isListening = false;

export function mayBeCaughtLate(failure: Error): Error {
  if (!isListening) process.on('unhandledRejection', onUnhandled).on('rejectionHandled', () => {});
  isListening = true;
  stepFailures.add(failure);
  return failure;
}

/** Any other rejection ends the process as it would have, unless the program listens for those itself. */
function onUnhandled(reason: unknown): void {
  const isOfStep = causesOf(reason).some((error) => stepFailures.has(error));
  if (!isOfStep && process.listenerCount('unhandledRejection') === 1) throw reason;
}
