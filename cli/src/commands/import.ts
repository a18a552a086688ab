import type { Command } from 'commander';
import type { ImportOptions, ImportReport } from 'holon-runtime/runtime-core';
import { harmless } from '#contract-tools';
import { HolonError } from '#protocol';
import { onShutdown } from '#transport';
import { describeList } from '../describe.ts';
import type { Invocation } from '../invocation.ts';
import { progressBar } from '../progress-bar.ts';
import { openRuntime } from '../target.ts';

const LISTED = 10;

export async function importHistory(command: Command, invocation: Invocation): Promise<void> {
  const { output } = invocation;
  invocation.refuseConnect();
  const runtime = await openRuntime(invocation, true);
  const interrupted = new AbortController();
  const shutdown = onShutdown(() => interrupted.abort());
  const progress = progressBar((bytes, of) => `${(bytes / 1e6).toFixed(0)} of ${(of / 1e6).toFixed(0)} MB`);
  const onProgress: ImportOptions['onProgress'] = ({ bytes, totalBytes }) => progress.show(bytes, totalBytes);
  let report: ImportReport;
  try {
    await runtime.call('runtime/initialize', { clientKind: 'cli' });
    report = await runtime.importHistory(command.args, { signal: interrupted.signal, onProgress });
  } finally {
    progress.clear();
    shutdown.dispose();
    await runtime.close();
  }

  const refused = report.skipped.filter(({ reason }) => reason !== 'empty');
  if (
    report.goals.length === 0 &&
    (refused.length > 0 || report.skipped.length === 0) &&
    !interrupted.signal.aborted
  ) {
    const why = refused.slice(0, LISTED).map(({ path, message }) => `\n${path}: ${message}`);
    throw new HolonError(
      'invalid_params',
      `Nothing to import in ${command.args.join(', ')}.${why.join('')}`,
      {
        fix: 'Give .jsonl transcripts, or folders such as ~/.claude/projects and ~/.codex/sessions.',
        details: { skipped: report.skipped },
      },
    );
  }
  const [only, ...others] = report.goals;
  const next = [
    invocation.suggest(
      'telemetry',
      'analyze',
      ...(only && others.length === 0 ? ['--goal-id', only.id] : []),
    ),
  ];
  await output.result(
    report,
    next,
    () => `${describeReport(report, invocation)}\nNext: ${harmless(next.join())}`,
  );
  if (!interrupted.signal.aborted) return;
  output.note('Interrupted. Nothing is lost: run it again to go on.');
  invocation.exitCode = 1;
}

function describeReport(
  { goals, added, files, problems, skipped }: ImportReport,
  { output }: Invocation,
): string {
  const counted = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .filter(([, count]) => count > 0)
      .map(
        ([noun, count]) => `${count.toLocaleString('en-US')} ${noun.replace('(s)', count === 1 ? '' : 's')}`,
      )
      .join(', ');
  const capped = (lines: string[]): string[] =>
    lines.length > LISTED
      ? [...lines.slice(0, LISTED), `… and ${lines.length - LISTED} more; see --json.`]
      : lines;
  const grown = goals.filter((goal) => goal.added.events > 0);
  const rows = grown
    .slice(-LISTED)
    .map(({ id, title, added: { turns, events } }) => ({ id, turns, events, title }));
  const news = counted({
    'goal(s)': added.goals,
    'turn(s)': added.turns,
    'event(s)': added.events,
    'model call(s)': added.modelCalls,
    'sub-agent(s)': added.lanes,
    'artifact(s)': added.artifacts,
  });
  const flaws = problems.map(({ path, unknown, unreadable, oversized, pendingBytes }) => {
    const what = {
      'record(s) of an unknown type': unknown,
      'unreadable line(s)': unreadable,
      'line(s) over 32 MiB': oversized,
      'byte(s) of an unfinished last line': pendingBytes,
    };
    return `${path}: ${counted(what)}.`;
  });
  return [
    ...(rows.length > 0
      ? [
          describeList(rows, {}, output),
          grown.length > LISTED ? `… and ${grown.length - LISTED} earlier.\n` : '',
        ]
      : []),
    `Read ${counted({ 'file(s)': files }) || 'no file'}, and added ${news || 'nothing new'}.`,
    ...[...capped(flaws), ...capped(skipped.map(({ path, message }) => `Skipped ${path}: ${message}`))].map(
      (line) => harmless(line),
    ),
  ].join('\n');
}
