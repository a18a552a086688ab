import { conformanceCases, runConformance } from 'holon-runtime/conformance';
import { Runtime } from 'holon-runtime/runtime-core';
import { usage } from '#contract-tools';
import { packageFile } from '#protocol';
import { Invocation } from './invocation.ts';
import { runAndReport, type RunFlags } from './run-and-report.ts';

export interface ConformanceFlags extends RunFlags {
  readonly suite?: string[];
  readonly jobs?: number;
  readonly release?: string;
  readonly client?: boolean;
}

export function checkConformance(
  command: string[],
  flags: ConformanceFlags,
  invocation: Invocation,
): Promise<void> {
  const { suite: suites, filter, jobs, release, client } = flags;
  if (client && command.length === 0)
    throw usage(
      'The command of the client’s driver is missing.',
      'Put it after "--", as in: -- python3 driver.py',
    );
  const own = {
    command: [process.execPath, packageFile('cli/dist/holon.cjs')],
    open: (db: string) => Runtime.open(db, { config: false }),
  };
  const selection = { ...(command.length > 0 ? { command } : own), suites, filter, jobs, release, client };
  return runAndReport(
    flags,
    invocation,
    (options) => runConformance({ ...options, ...selection }),
    () => conformanceCases(selection),
  );
}
