import { harmless, usage } from '#contract-tools';
import { copyDatabase } from '#store';
import type { Invocation } from '../invocation.ts';
import { progressBar } from '../progress-bar.ts';

export async function copy(to: string, invocation: Invocation): Promise<void> {
  invocation.refuseConnect();
  if (to === '' || to === ':memory:')
    throw usage('--to names nothing that would last.', 'Give a postgres:// URL, or the path of a new file.');
  const progress = progressBar((rows, of) => `${rows} of ${of} rows`);
  const copied = await copyDatabase(invocation.database, to, progress.show).finally(progress.clear);
  await invocation.output.result(
    copied,
    [],
    () => `Copied ${copied.rows} rows to ${harmless(copied.to)}, and verified the count of each table.`,
  );
}
