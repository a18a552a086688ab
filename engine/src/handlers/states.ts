import { invalidState, quote, type WorkStatus } from '#protocol';

/** For each state, the states that may follow it. A final state has none. */
export type Transitions<State extends string> = Readonly<Record<State, readonly State[]>>;

const ended = ['completed', 'failed', 'interrupted'] as const;

export const workTransitions: Transitions<WorkStatus> = {
  running: ['waiting', ...ended, 'incomplete'],
  waiting: ['running', ...ended, 'incomplete'],
  incomplete: ended,
  completed: [],
  failed: [],
  interrupted: [],
};

export function hasEnded(status: WorkStatus): boolean {
  return status !== 'running' && status !== 'waiting';
}

interface Stateful<State> {
  readonly id: string;
  readonly status: State;
}

/** Returns whether the record has to change: asking for the state that it is in already is no fault. */
export function checkTransition<State extends string>(
  noun: string,
  { id, status }: Stateful<State>,
  next: State,
  transitions: Transitions<State>,
): boolean {
  if (status === next) return false;
  const allowed = transitions[status];
  if (allowed.includes(next)) return true;
  const final = allowed.length === 0;
  const options = final ? 'which is final' : `and can only become ${allowed.join(', ')}`;
  throw invalidState(
    `The ${noun} ${quote(id)} is ${status}, ${options}.`,
    final ? `Start a new ${noun} instead.` : `Set one of: ${allowed.join(', ')}.`,
    { state: status, allowed },
  );
}

export function requireState<State extends string>(
  noun: string,
  { id, status }: Stateful<State>,
  allowed: readonly State[],
  fix: string,
): void {
  if (allowed.includes(status)) return;
  throw invalidState(`The ${noun} ${quote(id)} is ${status}, not ${allowed.join(' or ')}.`, fix, {
    state: status,
    allowed,
  });
}
