import { spawnSync } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import { availableParallelism } from 'node:os';
import { cancelled, invalidParam } from '#protocol';
import { selectCases, type Selected, type Selection } from './select-cases.ts';

export interface ConformanceOptions extends Selection, RunOptions {}

export interface RunOptions {
  /** For each case. Default 20,000. */
  readonly timeoutMs?: number;
  /** How many cases `runConformance` runs at once. */
  readonly jobs?: number;
  readonly onResult?: (result: CaseResult, done: number, total: number) => void;
  readonly signal?: AbortSignal;
}

export interface CaseResult {
  readonly id: string;
  readonly suite: string;
  readonly requires: readonly string[];
  readonly status: 'passed' | 'failed' | 'skipped' | 'expected-failure' | 'unexpected-pass';
  readonly durationMs: number;
  readonly message?: string;
  /** The last of what crossed the wire before a failure. */
  readonly transcript?: readonly string[];
}

export interface Report {
  readonly ok: boolean;
  readonly passed: number;
  /** Unexpected passes included. */
  readonly failed: number;
  readonly expectedFailures: number;
  /** For want of a program, such as cargo. */
  readonly skipped: number;
  readonly durationMs: number;
  readonly results: readonly CaseResult[];
}

export interface ConformanceCase extends Pick<CaseResult, 'id' | 'suite' | 'requires'> {
  /** Rejects, with the transcript in its message, unless the case ends as expected. */
  readonly run: () => Promise<void>;
}

/** The selected cases, for a test runner: `for (const { id, run } of cases) test(id, run)`. */
export function conformanceCases(options: ConformanceOptions): ConformanceCase[] {
  return selectCases(options).map((selected) => ({
    id: selected.id,
    suite: selected.suite,
    requires: selected.requires,
    async run() {
      const result = await judge(selected, options);
      if (isWrong(result)) throw new Error([result.message, ...(result.transcript ?? [])].join('\n'));
    },
  }));
}

/** Runs the selected cases. A case that fails is in the report; only a run that cannot go on rejects. */
export async function runConformance(options: ConformanceOptions): Promise<Report> {
  return runCases(selectCases(options), options);
}

export async function runCases(cases: readonly Selected[], options: RunOptions): Promise<Report> {
  // Cases mostly wait for a process, so even two cores keep four of them busy.
  const jobs = positive(options.jobs, '/jobs') ?? Math.max(4, availableParallelism());
  const started = performance.now();
  const broken = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, broken.signal]) : broken.signal;
  setMaxListeners(0, signal);
  const results: CaseResult[] = [];
  let done = 0;
  async function work(waiting: Iterable<[number, Selected]>): Promise<void> {
    for (const [index, selected] of waiting) {
      const result = (results[index] = await judge(selected, { ...options, signal }));
      options.onResult?.(result, ++done, cases.length);
    }
  }
  // Cases in this process hold the thread that reads the others' replies, and would run out their time.
  for (const phase of [false, true]) {
    const waiting = [...cases.entries()].filter(([, { inProcess = false }]) => inProcess === phase).values();
    const workers = Array.from({ length: Math.min(jobs, cases.length) }, () => work(waiting));
    await Promise.all(workers.map((worker) => worker.catch((error: unknown) => broken.abort(error))));
    broken.signal.throwIfAborted();
  }

  const failed = results.filter(isWrong).length;
  const passed = results.filter(({ status }) => status === 'passed').length;
  const skipped = results.filter(({ status }) => status === 'skipped').length;
  const durationMs = Math.round(performance.now() - started);
  return {
    ok: failed === 0,
    passed,
    failed,
    expectedFailures: results.length - passed - failed - skipped,
    skipped,
    durationMs,
    results,
  };
}

async function judge(selected: Selected, options: RunOptions): Promise<CaseResult> {
  const { id, suite, requires, play, expectedToFail } = selected;
  if (options.signal?.aborted) throw cancelled();
  const { needs } = selected;
  if (needs && spawnSync(needs, ['--version'], { timeout: 10_000 }).status !== 0)
    return {
      id,
      suite,
      requires,
      durationMs: 0,
      status: 'skipped',
      message: `It needs ${needs}, which is not installed.`,
    };
  const started = performance.now();
  const failure = await play({
    timeoutMs: positive(options.timeoutMs, '/timeoutMs') ?? 20_000,
    signal: options.signal,
  });
  const facts = { id, suite, requires, durationMs: Math.round(performance.now() - started) };
  if (failure) return { ...facts, status: expectedToFail ? 'expected-failure' : 'failed', ...failure };
  if (!expectedToFail) return { ...facts, status: 'passed' };
  return {
    ...facts,
    status: 'unexpected-pass',
    message: 'It passes now. Remove it from the expected failures.',
  };
}

export function isWrong({ status }: CaseResult): boolean {
  return status === 'failed' || status === 'unexpected-pass';
}

function positive(value: number | undefined, path: string): number | undefined {
  if (value === undefined || (Number.isInteger(value) && value >= 1 && value < 2 ** 31)) return value;
  throw invalidParam(path, 'must be a whole number of at least 1', 'Leave it out for the default.');
}
