import fs from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { HolonError, invalidParam, isJsonObject, type SkillSource, settleJson } from '#protocol';
import { readTextFile } from '../read-text-file.ts';
import { readElegy, type Skill } from './elegy.ts';

/** Enough for `category/skill/SKILL.md` inside a repository, and a stop for a folder like `/`. */
const MAX_DEPTH = 5;
const MAX_ENTRIES = 20_000;
const MAX_PROBLEMS = 100;

export interface Discovery {
  readonly skills: (Skill & { readonly location: string })[];
  readonly problems: SkillSource['problems'];
}

/** Reads every SKILL.md and Elegy file under a folder. A bad file is reported, and the rest still count. */
export async function discover(folder: string, check: (skill: Skill) => void): Promise<Discovery> {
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
  let entries = 0;

  async function walk(directory: string, depth: number): Promise<void> {
    // Skills are often linked into place, so links are followed, each folder once.
    const real = await fs.promises.realpath(directory);
    if (visited.has(real)) return;
    visited.add(real);
    const names = (await fs.promises.readdir(directory)).sort();
    const isSkill = names.some((name) => name.toLowerCase() === 'skill.md');
    for (const name of names) {
      if (++entries > MAX_ENTRIES) return;
      const location = join(directory, name);
      try {
        if (name.toLowerCase() === 'skill.md' || (!isSkill && name.toLowerCase().endsWith('.json'))) {
          const text = readTextFile(location);
          const skill = isSkill ? await readSkillMarkdown(text) : readElegyFile(text);
          if (skill) check(skill);
          if (skill) skills.push({ ...(settleJson(skill) as Skill), location });
          await nextTurn();
        } else if (!isSkill && depth < MAX_DEPTH && !/^(\.git|node_modules)$/.test(name)) {
          if ((await fs.promises.stat(location)).isDirectory()) await walk(location, depth + 1);
        }
      } catch (error) {
        report(location, error);
      }
    }
  }

  if (!(await fs.promises.stat(folder).catch(() => undefined))?.isDirectory()) {
    throw new HolonError('not_found', `There is no folder ${folder}.`, {
      fix: 'Give the folder that holds the skills.',
    });
  }
  await walk(folder, 1).catch((error: unknown) => report(folder, error));
  if (entries > MAX_ENTRIES)
    report(folder, new Error(`Only its first ${MAX_ENTRIES} entries were read. Register a smaller folder.`));
  return { skills, problems };
}

/** Other JSON, such as a package.json, is no skill and no problem. */
function readElegyFile(text: string): Skill | undefined {
  const document: unknown = JSON.parse(text);
  return isJsonObject(document) && 'skillFormat' in document ? readElegy(document) : undefined;
}

async function readSkillMarkdown(text: string): Promise<Skill> {
  const lines = text.trimStart().split(/\r\n|\r|\n/);
  const end = lines.findIndex((line, index) => index > 0 && line.trimEnd() === '---');
  if (lines[0]?.trimEnd() !== '---' || end === -1)
    throw new Error('It must start with YAML front matter between two lines of ---.');
  const { parse } = await import('yaml');
  // Every scalar as text, so that `name: 2048` is a name.
  const front: unknown = parse(lines.slice(1, end).join('\n'), { schema: 'failsafe', logLevel: 'error' });
  const [name = '', description = ''] = ['name', 'description'].map((field) => {
    const value = isJsonObject(front) ? front[field] : undefined;
    if (typeof value === 'string' && value.trim() !== '') return value.trim();
    throw invalidParam('', `The front matter needs a ${field}.`);
  });
  return {
    name,
    format: 'skill-md',
    description,
    capabilities: [],
    instructions: lines
      .slice(end + 1)
      .join('\n')
      .trim(),
  };
}
