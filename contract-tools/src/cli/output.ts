import { styleText } from 'node:util';
import { type HolonError, stringifyJson } from '#protocol';
import { harmless, harmlessLines } from './harmless.ts';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
export type Paint = (style: Style, text: string) => string;

/** Everything that a command prints: envelopes with `--json`, and text for a person without. */
export class Output {
  json = false;
  color = true;

  /** The width to fit tables into. A pipe gets no limit. */
  get width(): number {
    return (process.stdout.isTTY && process.stdout.columns) || Number.POSITIVE_INFINITY;
  }

  painter(stream: NodeJS.WriteStream = process.stdout): Paint {
    const enabled = this.color && stream.isTTY && stream.hasColors();
    return (style, text) => (enabled ? styleText(style, text, { validateStream: false }) : text);
  }

  /** `describe` runs only when a person is reading. */
  async result(
    data: unknown,
    next: readonly string[],
    describe: () => string | Promise<string>,
  ): Promise<void> {
    await this.print(this.json ? stringifyJson({ status: 'ok', data, next }) : await describe());
  }

  /** Waits for a slow reader, so that following a log does not buffer it. */
  async print(text: string): Promise<void> {
    if (process.stdout.write(`${text}\n`)) return;
    await new Promise((drained) => process.stdout.once('drain', drained));
  }

  /** For a person, beside the results. */
  note(text: string): void {
    process.stderr.write(`${text}\n`);
  }

  error(error: HolonError, outcome: 'not-applied' | 'unknown'): void {
    if (error.kind === 'internal_error' && error.cause) console.error(error.cause);
    if (!this.json) return this.explain(error, outcome);
    const { code, message, data } = error.toJSON();
    process.stdout.write(
      `${stringifyJson({ status: 'error', error: { code, message, ...data }, outcome })}\n`,
    );
  }

  explain({ message, kind, issues = [], fix }: HolonError, outcome?: string): void {
    const paint = this.painter(process.stderr);
    this.note(
      `${paint('red', 'error:')} ${harmlessLines(message, 7)} ${paint('dim', `[${harmless(kind)}]`)}`,
    );
    for (const issue of issues) {
      if (!message.includes(issue.message)) this.note(harmless(`       ${issue.path} ${issue.message}.`));
    }
    if (outcome === 'unknown') this.note('  The write may or may not have been applied.');
    if (fix) this.note(`${paint('cyan', 'fix:')} ${harmless(fix)}`);
  }
}

/** Errors after which a write may or may not be on disk. */
const UNCERTAIN: ReadonlySet<HolonError['kind']> = new Set([
  'cancelled',
  'connection_lost',
  'storage_failed',
  'internal_error',
]);

/** `wrote` says whether a call that changes state had been made. */
export function outcomeOf({ kind, details }: HolonError, wrote: boolean): 'not-applied' | 'unknown' {
  return wrote && UNCERTAIN.has(kind) && details?.applied !== false ? 'unknown' : 'not-applied';
}
