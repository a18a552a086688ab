/** Puts text into Markdown so that it can start no link, tag, heading or table cell. */
import { harmless } from './cli/harmless.ts';
import { UniqueNames } from './names.ts';

function oneLine(text: string): string {
  return harmless(text.replace(/\s+/g, ' '));
}

export function plain(text: string): string {
  // Inside a word, an underscore means nothing.
  return oneLine(text).replace(
    /[\\`*[\]<>|~&#$]|(?<![\p{L}\d])_|_(?![\p{L}\d])|(?<=^ ?)[-+=]|(?<=^ ?\d+)[.)]/gu,
    '\\$&',
  );
}

export function code(text: string): string {
  const line = oneLine(text);
  const fence = '`'.repeat(
    (line.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0) + 1,
  );
  const gap = fence.length > 1 || line === '' ? ' ' : '';
  return `${fence}${gap}${line}${gap}${fence}`;
}

/** Like `plain`, but what stands in backticks is code. */
export function prose(text: string): string {
  return text
    .trim()
    .split(/`([^`]+)`/)
    .map((part, index) => (index % 2 === 1 ? code(part) : plain(part)))
    .join('');
}

export function markdownTable(heading: readonly string[], rows: readonly (readonly string[])[]): string {
  // A bar ends a cell even inside code.
  const cell = (text: string): string => text.replace(/\\.|\|/g, (found) => (found === '|' ? '\\|' : found));
  return [heading, heading.map(() => '---'), ...rows]
    .map((cells) => `| ${cells.map(cell).join(' | ')} |`)
    .join('\n');
}

/** The anchors that GitHub gives a page's headings. */
export class Slugs {
  readonly #names = new UniqueNames('-', 1);

  next(heading: string): string {
    return this.#names.take(
      heading
        .toLowerCase()
        .replaceAll(' ', '-')
        .replace(/[^\p{L}\p{N}_-]/gu, ''),
    );
  }
}
