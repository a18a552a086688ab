import { holonProtocol, invalidParam, quote } from '#protocol';
import type { Case } from './case-format.ts';
import { clientCases } from './client/cases.ts';
import type { Embedded } from './embedded-peer.ts';
import { loadCases, needsNoWire } from './load-cases.ts';
import { isOfRelease, protocolOfRelease } from './releases.ts';
import { runCase, type Runnable } from './run-case.ts';
import type { Subject } from './stage.ts';

/** Which of the cases to run. */
export interface Choice {
  readonly suites?: readonly string[];
  /** Only the cases whose id holds this text, or that cite this requirement. */
  readonly filter?: string;
  /** The ids of cases that are known to fail. One of them that passes fails the run. */
  readonly expectedFailures?: readonly string[];
}

export interface Selection extends Choice {
  /** The program under test and its arguments. The runner appends `transport …` and a scratch `--db`. */
  readonly command?: readonly string[];
  /** Opens an implementation in this process, on which the cases that need no wire run as well. */
  readonly open?: (db: string) => Promise<Embedded>;
  /** Makes an empty database for one case, in place of a scratch file, and returns what `--db` is given. */
  readonly database?: (caseId: string) => Promise<string>;
  /** An earlier release, such as `0.1.0`, whose protocol the server implements. What came later is left out. */
  readonly release?: string;
  /** With `true`, `command` is the driver of a client, and the runner plays its server. */
  readonly client?: boolean;
}

export interface Selected extends Runnable {
  readonly expectedToFail: boolean;
}

const IN_PROCESS = ' (in-process)';

export function selectCases(selection: Selection): Selected[] {
  const { command = [], open, database, release, client } = selection;
  if (command.length === 0 && (client || !open))
    throw invalidParam(
      '/command',
      'is required',
      client ? 'Give the command of the client’s driver.' : 'Give a command, an open function, or both.',
    );
  if (client) return choose(clientCases(command), selection);
  const protocol = release === undefined ? holonProtocol : protocolOfRelease(release);
  const all = loadCases();
  const cases = all.filter((one) => release === undefined || isOfRelease(one, protocol));
  const on =
    (subject: Subject, mark: string) =>
    (one: Case): Runnable => ({
      ...one,
      id: one.id + mark,
      inProcess: mark === IN_PROCESS,
      play: async (bounds) => runCase(one, { ...subject, db: await database?.(one.id + mark) }, bounds),
    });
  const runnable = [
    ...(command.length > 0 ? cases.map(on({ command, protocol }, '')) : []),
    ...(open ? cases.filter(needsNoWire).map(on({ open, protocol }, IN_PROCESS)) : []),
  ];
  return choose(runnable, selection, all);
}

/** A choice with a typo in it is refused: an empty run must not look like a green one. `all` are the cases that it may name. */
export function choose(
  cases: readonly Runnable[],
  { suites, filter = '', expectedFailures = [] }: Choice,
  all: readonly Pick<Case, 'id' | 'suite'>[] = cases,
): Selected[] {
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

  const selected = cases
    .filter(({ suite }) => suites?.includes(suite) ?? true)
    .filter(({ id, requires }) => id.includes(filter) || requires.includes(filter))
    .map((one) => ({ ...one, expectedToFail: expectedFailures.includes(one.id) }));
  if (selected.length === 0) throw invalidParam('/filter', 'matches no case', 'See the cases with --list.');
  return selected;
}
