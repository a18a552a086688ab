import {
  type CaseResult,
  type ConformanceOptions,
  conformanceCases,
  junitReport,
  type Report,
  runConformance,
} from 'holon-runtime/conformance';
import { Runtime } from 'holon-runtime/runtime-core';
import { packageFile } from '#protocol';
import { onShutdown } from '#transport';
import { kebab } from './flags.ts';
import { harmless } from './harmless.ts';
import type { Invocation } from './invocation.ts';
import type { Output } from './output.ts';
import { readText } from './read-input.ts';
import { inTermsOfFlags } from './reword.ts';
import { writeOutput } from './write-output.ts';

export interface ConformanceFlags {
  readonly suite?: string[];
  readonly filter?: string;
  readonly list?: boolean;
  readonly timeoutMs?: number;
  readonly jobs?: number;
  readonly expectedFailures?: string;
  readonly report?: string;
  readonly junit?: string;
}

export async function checkConformance(
  command: string[],
  flags: ConformanceFlags,
  invocation: Invocation,
): Promise<void> {
  invocation.refuseConnect();
  const { output } = invocation;
  const own = {
    command: [process.execPath, packageFile('cli/dist/holon.cjs')],
    open: (db: string) => Runtime.open(db, { config: false }),
  };
  const expected = flags.expectedFailures && (await readText(flags.expectedFailures, '--expected-failures'));
  const options: ConformanceOptions = {
    ...(command.length > 0 ? { command } : own),
    suites: flags.suite,
    filter: flags.filter,
    timeoutMs: flags.timeoutMs,
    jobs: flags.jobs,
    expectedFailures: parseExpectedFailures(expected ?? ''),
  };
  let report: Report;
  const interrupted = new AbortController();
  const shutdown = onShutdown(() => interrupted.abort());
  try {
    if (flags.list) return await list(options, output);
    const onResult = (result: CaseResult, done: number, total: number): void =>
      showProgress(result, done, total, output);
    report = await runConformance({ ...options, signal: interrupted.signal, onResult });
  } catch (error) {
    throw inTermsOfFlags(error, undefined, (option) => (option === 'suites' ? 'suite' : kebab(option)));
  } finally {
    shutdown.dispose();
  }
  if (flags.report) writeOutput(flags.report, `${JSON.stringify(report, null, 2)}\n`, '--report');
  if (flags.junit) writeOutput(flags.junit, junitReport(report), '--junit');
  invocation.exitCode = report.ok ? 0 : 1;
  await output.result(report, [], () => describeReport(report, output));
}

function list(options: ConformanceOptions, output: Output): Promise<void> {
  const cases = conformanceCases(options).map(({ id, suite, requires }) => ({ id, suite, requires }));
  return output.result({ cases }, [], () =>
    cases
      .map(({ id, suite, requires }) => `${suite.padEnd(10)} ${requires.join(',').padEnd(14)} ${id}`)
      .join('\n'),
  );
}

const MARKS = {
  passed: ['green', 'pass'],
  failed: ['red', 'FAIL'],
  skipped: ['yellow', 'skip'],
  'expected-failure': ['yellow', 'known'],
  'unexpected-pass': ['red', 'FIXED'],
} as const;

function showProgress({ id, status }: CaseResult, done: number, total: number, output: Output): void {
  const [style, mark] = MARKS[status];
  const position = `${done}/${total}`.padStart(2 * String(total).length + 1);
  output.note(`${position}  ${output.painter(process.stderr)(style, mark.padEnd(5))}  ${id}`);
}

/** A server that cannot start fails every case alike, and a hundred transcripts would bury the first. */
const MAX_TRANSCRIPTS = 10;

function describeReport(report: Report, output: Output): string {
  const paint = output.painter();
  const wrong = report.results.filter(({ status }) => status === 'failed' || status === 'unexpected-pass');
  const details = wrong.flatMap(({ id, requires, message = '', transcript = [] }, index) => [
    `${paint('red', id)} (${requires.join(', ')} in docs/protocol.md)`,
    ...message.split('\n').map((line) => `  ${harmless(line)}`),
    ...(index < MAX_TRANSCRIPTS ? transcript.map((line) => paint('dim', `    ${harmless(line)}`)) : []),
    '',
  ]);
  const known = report.expectedFailures > 0 ? `, ${report.expectedFailures} failed as expected` : '';
  const why = report.results.find(({ status }) => status === 'skipped')?.message;
  if (why) details.push(`${report.skipped} skipped. ${why}`);
  const seconds = (report.durationMs / 1000).toFixed(1);
  return [...details, `${report.passed} passed, ${report.failed} failed${known}, in ${seconds} s.`].join(
    '\n',
  );
}

/** Reads one case id from each line. Blank lines, and whatever follows a `#`, are ignored. */
function parseExpectedFailures(text: string): string[] {
  return text
    .split(/[\r\n]+/)
    .map((line) => line.replace(/#.*/, '').trim())
    .filter((line) => line !== '');
}
