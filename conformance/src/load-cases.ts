import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import {
  compileReport,
  decodeText,
  HolonError,
  holonProtocol,
  invalidParam,
  packageFile,
  quote,
} from '#protocol';
import { type Case, CaseFile, type Step } from './case-format.ts';

/** Holon's own cases, or those in another folder. */
export function loadCases(folder = packageFile('conformance/cases')): Case[] {
  const faultsOf = compileReport(CaseFile as object, 'first');
  const refusal = (why: string): HolonError =>
    invalidParam('/cases', why, 'docs/conformance.md has the format of a case.');
  function read<Content>(what: string, reading: () => Content): Content {
    try {
      return reading();
    } catch (error) {
      throw refusal(
        `has ${what}, which cannot be read (${(error as NodeJS.ErrnoException).code ?? (error as Error).message})`,
      );
    }
  }
  const files = read(quote(folder), () => readdirSync(folder)).filter((file) => /^[^.].*\.json$/i.test(file));
  if (files.length === 0) throw refusal('has no .json file');
  return files.sort().flatMap((file) => {
    const content: unknown = read(quote(file), () =>
      JSON.parse(decodeText(readFileSync(join(folder, file))) ?? ''),
    );
    // A mistyped key would otherwise be a check that silently never runs.
    const [fault] = faultsOf(content);
    if (fault) throw refusal(`has ${quote(file)}, in which ${fault.path || 'the top'} ${fault.message}`);
    const { suite = 'cases', needs, connections, setUp = [], cases } = content as CaseFile;
    return cases.map((entry) => ({
      id: `${basename(file, '.json')}/${entry.name}`,
      suite: entry.suite ?? suite,
      needs,
      since: entry.since,
      requires: entry.requires ?? [],
      connections: { ...connections, ...entry.connections },
      steps: [...setUp, ...entry.steps],
      setUpSteps: setUp.length,
    }));
  });
}

/** Whether a case needs only calls and their results, and so can run against an embedded runtime. */
export function needsNoWire({ connections, steps }: Case): boolean {
  const isDomainCall = (step: Step): boolean =>
    'pages' in step || ('call' in step && holonProtocol.methods.get(step.call)?.effect !== 'connection');
  return Object.keys(connections).length === 0 && steps.every(isDomainCall);
}
