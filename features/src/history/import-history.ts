import type { Execution } from '#engine';
import { HolonError } from '#protocol';
import { discover, unreadable } from './discover.ts';
import { importFile } from './import-file.ts';
import type { Added, FileProblems, ImportOptions, ImportReport } from './report.ts';

export async function importHistory(
  paths: readonly string[],
  { signal, onProgress }: ImportOptions,
  database: Pick<Execution, 'read' | 'write'>,
): Promise<ImportReport> {
  const { transcripts, skipped } = await discover(paths, signal);
  const totalBytes = transcripts.reduce((sum, { size }) => sum + size, 0);
  const goals = new Map<string, ImportReport['goals'][number]>();
  const added = { goals: 0, ...nothingAdded() };
  const totals = { files: 0, ignored: 0, unknown: 0, unreadable: 0, oversized: 0 };
  const problems: FileProblems[] = [];
  let bytesBefore = 0;

  for (const transcript of transcripts) {
    if (signal?.aborted) break;
    const { path, size, identity } = transcript;
    const own: FileProblems = { path, unknown: 0, unreadable: 0, oversized: 0, pendingBytes: 0 };
    let goal: ImportReport['goals'][number] | undefined;
    try {
      for await (const batch of importFile(transcript, database)) {
        goal = goals.get(batch.goalId) ?? {
          id: batch.goalId,
          source: identity.source,
          title: '',
          files: 0,
          added: nothingAdded(),
        };
        goals.set(goal.id, Object.assign(goal, { title: batch.title }));
        addTo(goal.added, batch.added);
        addTo(added, { ...batch.added, goals: Number(batch.isNewGoal) });
        addTo(own, batch.problems);
        totals.ignored += batch.ignored;
        onProgress?.({ bytes: bytesBefore + Math.min(size, batch.offset), totalBytes });
        if (signal?.aborted) break;
      }
    } catch (error) {
      // A file's own fault stops that file. The database's would stop every other too.
      if (error instanceof HolonError && error.kind !== 'invalid_params') throw error;
      skipped.push(unreadable(path, error));
    }
    if (goal) goal.files++;
    bytesBefore += size;
    addTo(totals, { files: 1, unknown: own.unknown, unreadable: own.unreadable, oversized: own.oversized });
    if (own.unknown + own.unreadable + own.oversized + own.pendingBytes > 0) problems.push(own);
  }
  const partial =
    signal?.aborted === true || totals.oversized > 0 || skipped.some(({ reason }) => reason === 'unreadable');
  return { goals: [...goals.values()], added, ...totals, partial, problems, skipped };
}

function nothingAdded(): Added {
  return { turns: 0, events: 0, modelCalls: 0, lanes: 0, artifacts: 0 };
}

function addTo<Field extends string>(
  sums: Record<NoInfer<Field>, number>,
  more: Record<Field, number>,
): void {
  for (const field of Object.keys(more) as Field[]) sums[field] += more[field];
}
