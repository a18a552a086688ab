import fs from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { readTextFile } from '#engine';
import { HolonError, isJsonObject, notFound, settleJson, type SkillSource } from '#protocol';
import { readElegy, type Skill } from './elegy.ts';
import { readSkillMarkdown } from './skill-markdown.ts';

/** Enough for `category/skill/SKILL.md` inside a repository, and a stop for a folder like `/`. */
const MAX_DEPTH = 5;
const MAX_ENTRIES = 20_000;
/** All that is found is kept in memory until it is stored. */
const MAX_TEXT_LENGTH = 64 * 1024 * 1024;
const MAX_PROBLEMS = 100;

export interface Discovery {
  readonly skills: (Skill & { readonly location: string })[];
  readonly problems: SkillSource['problems'];
}

/** Reads every SKILL.md and Elegy file under a folder. A bad file is reported, and the rest still count. */
export async function discover(folder: string, check: (skill: Skill) => Promise<void>): Promise<Discovery> {
  const { skills, problems }: Discovery = { skills: [], problems: [] };
  const report = (path: string, error: unknown): void => {
    const issue = error instanceof HolonError && error.issues?.[0];
    const message = issue
      ? `${issue.path.replace('/elegy', '')} ${issue.message}`.trim()
      : (error as Error).message;
    if (problems.length < MAX_PROBLEMS)
      problems.push({ path, message: (message.split('\n')[0] ?? '').slice(0, 300).toWellFormed() });
  };
  const visited = new Set<string>();
  let [entries, length] = [0, 0];
  const tooDeep: string[] = [];

  async function walk(directory: string, depth: number): Promise<void> {
    // Skills are often linked into place, so links are followed, each folder once.
    const real = await fs.promises.realpath(directory);
    if (visited.has(real)) return;
    visited.add(real);
    const names = (await fs.promises.readdir(directory)).sort();
    const isSkill = names.some((name) => name.toLowerCase() === 'skill.md');
    for (const name of names) {
      if (++entries > MAX_ENTRIES || length > MAX_TEXT_LENGTH) return;
      const location = join(directory, name);
      try {
        if (name.toLowerCase() === 'skill.md' || (!isSkill && name.toLowerCase().endsWith('.json'))) {
          const text = readTextFile(location);
          const skill = isSkill ? await readSkillMarkdown(text, location) : readElegyFile(text);
          if (skill) await check(skill);
          if (skill) length += text.length;
          if (skill) skills.push({ ...(settleJson(skill) as Skill), location });
          await nextTurn();
        } else if (!isSkill && !/^(\.git|node_modules)$/.test(name)) {
          if (!(await fs.promises.stat(location)).isDirectory()) continue;
          if (depth < MAX_DEPTH) await walk(location, depth + 1);
          else tooDeep.push(location);
        }
      } catch (error) {
        report(location, error);
      }
    }
  }

  if (!(await fs.promises.stat(folder).catch(() => undefined))?.isDirectory()) {
    throw notFound(`There is no folder ${folder}.`, 'Give the folder that holds the skills.');
  }
  await walk(folder, 1).catch((error: unknown) => report(folder, error));
  // First, so that no number of bad files can crowd these out.
  const stopped = (path: string, message: string): number => problems.unshift({ path, message });
  if (tooDeep[0])
    stopped(
      tooDeep[0],
      `The search stops ${MAX_DEPTH} levels down, so ${tooDeep.length > 1 ? `this folder and ${tooDeep.length - 1} more were` : 'this folder was'} not read. Register a folder closer to the skills.`,
    );
  if (entries > MAX_ENTRIES)
    stopped(folder, `Only its first ${MAX_ENTRIES} entries were read. Register a smaller folder.`);
  if (length > MAX_TEXT_LENGTH)
    stopped(folder, 'Only its first 64 MiB of skills were read. Register a smaller folder.');
  return { skills, problems };
}

/** Other JSON, such as a package.json, is no skill and no problem. */
function readElegyFile(text: string): Skill | undefined {
  const document: unknown = JSON.parse(text);
  return isJsonObject(document) && 'skillFormat' in document ? readElegy(document) : undefined;
}
