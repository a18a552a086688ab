import { harmless } from './harmless.ts';

/** Quotes a word for a POSIX shell, so that a suggested command is safe to print and to paste whatever it holds. */
export function shellWord(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  if (harmless(word) === word) return `'${word.replaceAll("'", `'\\''`)}'`;
  return `$'${harmless(word.replace(/['\\]/g, '\\$&'))}'`;
}
