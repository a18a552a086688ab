import { invalidParam, quote } from '#protocol';
import type { Case } from './case-format.ts';
import type { Embedded } from './embedded-peer.ts';
import { loadCases, needsNoWire } from './load-cases.ts';
import type { Subject } from './stage.ts';

export interface Selection {
  /** The program under test and its arguments. The runner appends `transport …` and a scratch `--db`. */
  readonly command?: readonly string[];
  /** Opens an implementation in this process, on which the cases that need no wire run as well. */
  readonly open?: (db: string) => Promise<Embedded>;
  /** Makes an empty database for one case, in place of a scratch file, and returns what `--db` is given. */
  readonly database?: (caseId: string) => Promise<string>;
  readonly suites?: readonly string[];
  /** Only the cases whose id holds this text, or that cite this requirement. */
  readonly filter?: string;
  /** The ids of cases that are known to fail. One of them that passes fails the run. */
  readonly expectedFailures?: readonly string[];
}

export interface Selected extends Case {
  readonly subject: Subject;
  readonly expectedToFail: boolean;
}

const IN_PROCESS = ' (in-process)';

/** A selection with a typo in it is refused: an empty run must not look like a green one. */
export function selectCases({
  command,
  open,
  suites,
  filter = '',
  expectedFailures = [],
}: Selection): Selected[] {
  if (!command?.length && !open)
    throw invalidParam('/command', 'is required', 'Give a command, an open function, or both.');
  const all = loadCases();
  const known = [...new Set(all.map(({ suite }) => suite))];
  const strange = suites?.find((suite) => !known.includes(suite));
  if (strange !== undefined)
    throw invalidParam('/suites', `names no suite ${quote(strange)}`, `Use one of: ${known.join(', ')}.`);
  const stale = expectedFailures.find((id) => !all.some((one) => one.id === id.replace(IN_PROCESS, '')));
  if (stale !== undefined) {
    throw invalidParam(
      '/expectedFailures',
      `names no case ${quote(stale)}`,
      'Remove it, or copy the id from --list.',
    );
  }

  const selected = [
    ...(command?.length ? all.map((one) => ({ ...one, subject: { command } })) : []),
    ...(open
      ? all.filter(needsNoWire).map((one) => ({ ...one, id: one.id + IN_PROCESS, subject: { open } }))
      : []),
  ]
    .filter(({ suite }) => suites?.includes(suite) ?? true)
    .filter(({ id, requires }) => id.includes(filter) || requires.includes(filter))
    .map((one) => ({ ...one, expectedToFail: expectedFailures.includes(one.id) }));
  if (selected.length === 0) throw invalidParam('/filter', 'matches no case', 'See the cases with --list.');
  return selected;
}
