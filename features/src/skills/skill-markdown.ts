/** A SKILL.md, read as leniently as Claude Code reads it. */
import { basename, dirname } from 'node:path';
import { clip } from '#protocol';
import type { Skill } from './elegy.ts';

/** Real front matter has a few lines, and parsing it blocks the event loop. */
const MAX_FRONT_MATTER_LENGTH = 32 * 1024;

/** Without a name it takes its folder's, and without a description the first paragraph of its text. */
export async function readSkillMarkdown(text: string, path: string): Promise<Skill> {
  const lines = text.trimStart().split(/\r\n|\r|\n/);
  const end =
    lines[0]?.trimEnd() === '---'
      ? lines.findIndex((line, index) => index > 0 && line.trimEnd() === '---')
      : -1;
  const { name, description } = await readFrontMatter(lines.slice(1, Math.max(0, end)));
  const instructions = lines
    .slice(end + 1)
    .join('\n')
    .trim();
  const [firstParagraph = ''] = instructions.split(/\n[ \t]*\n/, 1);
  if (!description && !instructions) throw new Error('It has neither a description nor any instructions.');
  return {
    name: name || basename(dirname(path)),
    format: 'skill-md',
    description: description || clip(firstParagraph.replace(/^#+ /, '')) || null,
    capabilities: [],
    instructions,
  };
}

async function readFrontMatter(lines: readonly string[]): Promise<Record<'name' | 'description', string>> {
  if (lines.join('\n').length > MAX_FRONT_MATTER_LENGTH)
    throw new Error(`Its front matter is longer than ${MAX_FRONT_MATTER_LENGTH} characters.`);
  const { parseDocument } = await import('yaml');
  // Every scalar as text, so that `name: 2048` is a name.
  function parse(yaml: readonly string[]): Record<string, unknown> {
    const document = parseDocument(yaml.join('\n'), { schema: 'failsafe', uniqueKeys: false });
    if (document.errors[0]) throw document.errors[0];
    return Object(document.toJS());
  }
  let front: Record<string, unknown>;
  try {
    front = parse(lines);
  } catch {
    front = parse(lines.map(asPlainText));
  }
  const field = (key: string): string => (typeof front[key] === 'string' ? front[key].trim() : '');
  return { name: field('name'), description: field('description') };
}

/** People write `description: Use when: …`, which is not YAML. As a folded block it is, with any indented lines after it. */
function asPlainText(line: string): string {
  const [, key, value] = /^([\w-]+): +(\S.*)$/.exec(line) ?? [];
  return value === undefined || /^([|>][-+\d]*|"([^"\\]|\\.)*"|'([^']|'')*')$/.test(value.trimEnd())
    ? line
    : `${key}: >-\n  ${value}`;
}
