/** A graph's `when`, and the `$from` references in its timers and prompts. They are read once, when the step opens. */
import { clip, faultIn, type JsonSchema, MAX_PROMPT_LENGTH, type Reason, StepDefinition } from '#protocol';
import type { StepSpec } from '#store';
import { toInstant } from '../utc.ts';
import type { Flow } from './flow.ts';
import { fill } from './input.ts';

/** Nothing at its pointer counts as null, so that a step after a skipped one can be skipped too. */
export async function isWanted(flow: Flow, { when }: StepSpec): Promise<boolean> {
  if (when === undefined) return true;
  const { value, error } = await fill(flow, when);
  return error ? error.kind !== 'input-missing' : value !== false && value !== null;
}

/** Returns the spec with its one reference filled in. */
export async function filledSpec(
  flow: Flow,
  { from = {}, ...spec }: StepSpec,
): Promise<{ spec: StepSpec } | { error: Reason }> {
  const [field, $from] = Object.entries(from)[0] as [keyof typeof from, string];
  const { value, error } = await fill(flow, { $from });
  if (error) return { error };
  const unfit = (why: string): { error: Reason } => ({
    error: { kind: 'input-invalid', message: `Its ${field}, from ${clip($from)}, ${why}.` },
  });
  if (field === 'prompt') {
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    return { spec: { prompt: text.slice(0, MAX_PROMPT_LENGTH).toWellFormed() } };
  }
  if (faultIn(StepDefinition.properties[field] as JsonSchema, value))
    return unfit(
      field === 'until'
        ? 'is not an RFC 3339 time'
        : 'is not a whole number of milliseconds, up to ten years',
    );
  try {
    return { spec: { ...spec, [field]: field === 'until' ? toInstant(value as string, '') : value } };
  } catch {
    return unfit('is not a date and time that exists');
  }
}
