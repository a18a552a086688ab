import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { usage } from '#contract-tools';

export function writeOutput(path: string, text: string, flag: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw usage(`Cannot write ${path} (${code}).`, `Point ${flag} at a place that you may write to.`);
  }
}
