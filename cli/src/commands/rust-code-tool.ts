import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { harmless, readText, usage } from '#contract-tools';
import type { JsonObject, RustCodeTool } from '#protocol';
import type { Invocation } from '../invocation.ts';
import { perform } from '../perform.ts';
import type { Target } from '../target.ts';

const POLL_MS = 100;

export async function crateFiles(folder: string): Promise<Record<string, string>> {
  const source = join(folder, 'src');
  if (!statSync(source, { throwIfNoEntry: false })?.isDirectory())
    throw usage(`--crate ${folder} has no src folder.`, 'Give the folder that holds src/main.rs.');
  const inside = readdirSync(source, { recursive: true, encoding: 'utf8' }).map(
    (path) => `src/${path.replaceAll(sep, '/')}`,
  );
  const files: Record<string, string> = {};
  // A build script is taken too, so that it is refused by name and not left out in silence.
  for (const path of ['Cargo.toml', 'Cargo.lock', 'build.rs', ...inside]) {
    const whole = join(folder, path);
    if (!path.includes('/.') && existsSync(whole) && statSync(whole).isFile())
      files[path] = await readText(whole, '--crate');
  }
  return files;
}

/** A build notes its progress on the tool's record, where any client can read it. */
export async function buildWithProgress(
  target: Target,
  params: JsonObject,
  invocation: Invocation,
): Promise<void> {
  let shown: string | null = null;
  async function look(): Promise<void> {
    const { progress } = (await target.call('rust-code-tool/read', { id: params.id })) as RustCodeTool;
    if (progress !== null && progress !== shown) invocation.output.note(harmless((shown = progress)));
  }
  const poll = setInterval(() => void look().catch(() => {}), POLL_MS);
  await perform(target, { name: 'rust-code-tool/build', params }, invocation).finally(() =>
    clearInterval(poll),
  );
}
