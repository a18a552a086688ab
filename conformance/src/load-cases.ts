import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { compileReport, holonProtocol, packageFile } from '#protocol';
import { type Case, CaseFile, type Step } from './case-format.ts';

export function loadCases(): Case[] {
  const folder = packageFile('conformance/cases');
  const faultsOf = compileReport(CaseFile as object, 'first');
  return readdirSync(folder)
    .filter((file) => file.endsWith('.json'))
    .sort()
    .flatMap((file) => {
      const content: unknown = JSON.parse(readFileSync(join(folder, file), 'utf8'));
      // A mistyped key would otherwise be a check that silently never runs.
      const [fault] = faultsOf(content);
      if (fault) throw new Error(`${file} is malformed at ${fault.path}.`);
      const { suite, needs, connections, setUp = [], cases } = content as CaseFile;
      return cases.map((entry) => ({
        id: `${basename(file, '.json')}/${entry.name}`,
        suite,
        needs,
        requires: entry.requires,
        connections: { ...connections, ...entry.connections },
        steps: [...setUp, ...entry.steps],
      }));
    });
}

/** Whether a case needs only calls and their results, and so can run against an embedded runtime. */
export function needsNoWire({ connections, steps }: Case): boolean {
  const isDomainCall = (step: Step): boolean =>
    'pages' in step || ('call' in step && holonProtocol.methods.get(step.call)?.effect !== 'connection');
  return Object.keys(connections).length === 0 && steps.every(isDomainCall);
}
