/** A step's input, filled in from the run's input and from the outputs of earlier steps. */
import { clip, invalidParam, MAX_VALUE_BYTES, quote, type Reason, wireBytes } from '#protocol';
import { inputKey, RowCache, type StepState, workflowValues } from '#store';
import type { Flow } from './flow.ts';
import { fillTemplate, type Source, sourceOf, valueAt } from './template.ts';

/** A value of this size is parsed once, and not again for each step that takes a part of it. */
const SHARED_FROM_LENGTH = 8 * 1024;

export function checkValue(value: unknown, path: string): void {
  if (value === undefined || wireBytes(value) <= MAX_VALUE_BYTES) return;
  throw invalidParam(
    path,
    `is larger than ${MAX_VALUE_BYTES} bytes`,
    'Keep large content in a file or an artifact, and pass its name.',
  );
}

interface Parsed {
  readonly value: unknown;
  readonly length: number;
  /** Of the parts that steps have taken, by their pointers. */
  readonly sizes: Map<string, number>;
  /** Of its run, if it is in the cache. */
  readonly identity?: unknown;
}

const largeValues = new RowCache<Parsed>('values', 8 * 1024 * 1024);

async function parsedValue(flow: Flow, stepKey: string): Promise<Parsed> {
  const { context, run } = flow;
  if (stepKey !== '' && (await flow.step(stepKey)).status === 'skipped')
    return { value: undefined, length: 0, sizes: new Map() };
  const key = `${run.id} ${stepKey}`;
  const cached = largeValues.get(context.tx, key);
  if (cached && cached.identity === (await flow.identity())) return cached;
  const text = await workflowValues.text(context.tx, run.id, stepKey);
  const parsed = {
    value: workflowValues.parse(text, run.id, stepKey),
    length: text.length,
    sizes: new Map(),
  };
  if (text.length < SHARED_FROM_LENGTH) return parsed;
  const shared = { ...parsed, identity: await flow.identity() };
  largeValues.set(context.tx, key, shared, text.length);
  return shared;
}

export interface Input {
  /** Other steps may share parts of it, so whoever hands it out has to use `copy`. */
  readonly value: unknown;
  readonly copy: () => unknown;
  /** The size of what was filled in, and that of the values which it came from. */
  readonly filledBytes: number;
  readonly sourceBytes: number;
  readonly error?: Reason;
}

const NONE: Input = { value: null, copy: () => null, filledBytes: 0, sourceBytes: 0 };

/** The same whenever it is asked, because a run's input and its steps' outputs never change. */
export async function inputOf(flow: Flow, step: StepState): Promise<Input> {
  if (!flow.isFunction) return fill(flow, flow.spec(step).input ?? null);
  return givenInput(await workflowValues.get(flow.context.tx, flow.run.id, inputKey(step)));
}

/** A function's own value, in which nothing is a reference. */
export function givenInput(value: unknown): Input {
  return { ...NONE, value, copy: () => value };
}

export async function fill(flow: Flow, template: unknown): Promise<Input> {
  if (template === null) return NONE;
  const uses = new Map<string, number>();
  fillTemplate(template, ({ $from }) => uses.set($from as string, (uses.get($from as string) ?? 0) + 1));

  const room = uses.size > 0 ? MAX_VALUE_BYTES - wireBytes(template) : 0;
  const found = new Map<unknown, unknown>();
  let [filledBytes, sourceBytes] = [0, 0];
  // In order, so that the pointers into one value come together and only that one has to be in memory.
  let latest: (Parsed & { readonly stepKey: string }) | undefined;
  for (const pointer of [...uses.keys()].sort()) {
    const { stepKey, path } = sourceOf(pointer) as Source;
    if (latest?.stepKey !== stepKey) {
      latest = { ...(await parsedValue(flow, stepKey)), stepKey };
      sourceBytes += latest.length;
    }
    const value = valueAt(latest.value, path);
    if (value === undefined) return refused('input-missing', `There is nothing at ${quote(pointer)}.`);
    const size = latest.sizes.get(pointer) ?? wireBytes(value);
    latest.sizes.set(pointer, size);
    if ((filledBytes += (uses.get(pointer) as number) * size) > room)
      return refused(
        'input-too-large',
        `With ${clip(pointer)}, its input is larger than ${MAX_VALUE_BYTES} bytes.`,
      );
    found.set(pointer, value);
  }
  const value = fillTemplate(template, ({ $from }) => found.get($from));
  return {
    value,
    copy: () => (sourceBytes < SHARED_FROM_LENGTH ? value : structuredClone(value)),
    filledBytes,
    sourceBytes,
  };
}

function refused(kind: string, message: string): Input {
  return { ...NONE, error: { kind, message } };
}
