import { HolonError } from './errors.ts';

const PAUSES_MS = [50, 100, 200, 800, 2000];

export const isBusy = ({ kind }: HolonError): boolean => kind === 'busy';

/** Makes a call up to six times, for as long as its error is transient. */
export async function retryTransient<Result>(
  call: () => Promise<Result>,
  isTransient: (error: HolonError) => boolean = ({ retriable }) => retriable,
): Promise<Result> {
  for (const pauseMs of PAUSES_MS) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof HolonError && isTransient(error))) throw error;
    }
    await new Promise((later) => setTimeout(later, pauseMs));
  }
  return call();
}
