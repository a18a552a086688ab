/** One execution of a workflow's function: the steps that it comes to, and the order in which it gets their results. No I/O. */
import { setImmediate as turn } from 'node:timers/promises';
import {
  closed,
  faultIn,
  type FunctionClaim,
  type FunctionStep,
  type JsonSchema,
  MAX_FUNCTION_STEPS,
  quote,
  type StepFailure,
  StepReport,
  UNDO_SUFFIX,
} from '#protocol';
import { type Code, enclosingStep } from './attempt.ts';
import { type Asker, contextOf } from './context.ts';
import { blamedStep, failureOf, NonRetriableError } from './errors.ts';
import { Step } from './step.ts';
import { storable } from './values.ts';
import { type AnyWorkflow, inputFault } from './workflow.ts';

export type Ending =
  | { readonly status: 'succeeded'; readonly output: unknown }
  | { readonly status: 'failed' | 'paused'; readonly error: StepFailure };

interface Undos {
  /** The steps that have succeeded and were reported with an undo, in the order in which they ended. */
  readonly owed: FunctionStep[];
  /** Those of them that the function has come to again. */
  readonly found: Map<string, Step>;
}

/** A long replay lets the event loop turn this often. */
const SLICE_MS = 10;
const WITH_EFFECT: readonly StepReport['kind'][] = ['code', 'capability', 'child'];
const REPORT = closed(StepReport) as JsonSchema;

const hasResult = ({ status }: FunctionStep): boolean =>
  status === 'succeeded' || status === 'failed' || status === 'skipped';

/** Called from a microtask, it resolves once all the others have run: the function has then got as far as it can. */
const quiet = (): Promise<void> => new Promise((resume) => process.nextTick(resume));

export class Replay implements Asker {
  readonly runId: string;
  readonly seed: string;
  readonly idempotencyKeyOf: (key: string) => string;
  time: string;
  /** How far it has learnt of the run's steps. */
  revision = 0;
  ending: Ending | undefined;
  /** The steps that have no result yet, by key. */
  readonly open = new Map<string, Step>();
  /** Those of them that are new, or have changed, since the worker last looked. */
  readonly changed = new Set<Step>();
  /** Called when the function does something. */
  onChange = (): void => {};
  /** Stored steps that the function has not come to. */
  readonly #ahead = new Map<string, FunctionStep>();
  /** Steps whose results the function is still to get, the earliest last. */
  readonly #due: Step[] = [];
  readonly #keys = new Set<string>();
  readonly #repeats = new Map<string, number>();
  readonly #unawaited = new Set<Step>();
  /** Those that the function has come to since it last got a result, and that would have an effect. */
  readonly #justAsked: Step[] = [];
  #begin: (() => void) | undefined;
  /** Set while the function is replayed only to find its undos. */
  #undos: Undos | undefined;
  #isUndoing = false;

  constructor(
    definition: AnyWorkflow,
    { workflowRunId, seed, keyPrefix, earlierKeys = {}, startedAt, input, undoing }: FunctionClaim,
  ) {
    this.runId = workflowRunId;
    this.seed = seed;
    this.idempotencyKeyOf = (key) => (Object.hasOwn(earlierKeys, key) && earlierKeys[key]) || keyPrefix + key;
    this.time = startedAt;
    this.#undos = undoing ? { owed: [], found: new Map() } : undefined;
    this.#begin = () =>
      void this.#run(definition, input).then((ending) => this.#isUndoing || this.end(ending));
  }

  /** How much a replay would have to do again. */
  get size(): number {
    return this.#keys.size;
  }

  /** Whether the worker may act on its steps and on its ending. */
  get isLive(): boolean {
    return this.#undos === undefined;
  }

  /** Two calls may be in flight, so a change can come twice, or after a later one. */
  learn(states: readonly FunctionStep[], revision: number): void {
    for (const state of states) {
      if (state.revision <= this.revision) continue;
      const step = this.open.get(state.key);
      if (step) this.#update(step, state);
      else this.#ahead.set(state.key, state);
      if (state.undo && state.status === 'succeeded')
        this.#undos?.owed.push({ ...state, output: structuredClone(state.output) });
    }
    this.revision = Math.max(this.revision, revision);
  }

  /** Gives the function the results that it waits for, one at a time, in the order in which they first came. */
  async play(): Promise<void> {
    const begin = this.#begin;
    this.#begin = undefined;
    if (begin) await Promise.resolve().then(begin).then(quiet);
    for (let pauseAt = performance.now() + SLICE_MS; this.ending === undefined && this.#due.length > 0; ) {
      const step = this.#due.pop() as Step;
      const endedAt = step.state?.endedAt as string;
      if (endedAt > this.time) this.time = endedAt;
      this.#justAsked.length = 0;
      await Promise.resolve()
        .then(() => step.settle())
        .then(quiet);
      if (performance.now() < pauseAt) continue;
      await turn();
      pauseAt = performance.now() + SLICE_MS;
    }
    if (
      this.#undos &&
      (this.ending || this.open.size > 0 || this.#undos.found.size >= this.#undos.owed.length)
    ) {
      this.#beginUndo();
      await this.play();
    }
  }

  ask(name: string, given: Omit<StepReport, 'key'>, code?: Code): Promise<never> {
    const outer = enclosingStep(this);
    if (outer !== undefined)
      throw new NonRetriableError(
        `The step ${quote(String(name))} is called inside the step ${quote(outer)}. Call it from the workflow's function itself, or make the outer step a child.`,
        { kind: 'nested-step' },
      );
    if (this.#isUndoing || this.ending) return new Promise(() => {});
    const key = this.#keyFor(name);
    const { value: input, bytes } =
      given.input === undefined
        ? { value: undefined, bytes: 0 }
        : storable(given.input, `The input of the step ${quote(key)}`);
    const report = { ...given, key, input };
    const fault =
      faultIn(REPORT, given.undo ? { ...report, key: key + UNDO_SUFFIX } : report) ??
      faultInCode(given, code);
    if (fault)
      throw new NonRetriableError(
        `The step ${quote(key)} cannot be started: ${fault}. Correct the call, and retry the run.`,
        {
          kind: 'invalid-step',
        },
      );
    const step = new Step(report, bytes, code, this.#unawaited);
    if (WITH_EFFECT.includes(report.kind)) this.#justAsked.push(step);
    return this.#open(step);
  }

  /** The first ending stands. */
  end(ending: Ending): void {
    this.ending ??= ending;
    this.onChange();
  }

  async #run(definition: AnyWorkflow, input: unknown): Promise<Ending> {
    try {
      const fault = inputFault(definition, input);
      if (fault)
        throw new NonRetriableError(`The input ${fault}. Start another run with one that does.`, {
          kind: 'invalid-input',
        });
      const result = await definition.run(contextOf(this), input as never);
      // One that a helper awaits is forgotten too, if nothing awaits the helper.
      const [forgotten] = [...this.#unawaited, ...this.#justAsked];
      if (forgotten)
        throw new NonRetriableError(
          `The step ${quote(forgotten.report.key)} was never awaited. Await it before the function returns.`,
          { kind: 'step-not-awaited' },
        );
      return {
        status: 'succeeded',
        output: storable(result, `The result of the workflow ${quote(definition.name)}`).value,
      };
    } catch (thrown) {
      const { retriable: _retriable, ...error } = failureOf(thrown, 'function-failed');
      return { status: 'failed', error: { ...error, stepKey: blamedStep(thrown) } };
    }
  }

  /** A name that is taken, or that could be an undo's, gets the next free number. */
  #keyFor(name: string): string {
    if (typeof name !== 'string')
      throw new NonRetriableError(`A step needs a name as its first argument, and got a ${typeof name}.`, {
        kind: 'invalid-step',
      });
    if (this.#keys.size >= MAX_FUNCTION_STEPS)
      throw new NonRetriableError(
        `The step ${quote(name)} is one too many: a run has up to ${MAX_FUNCTION_STEPS}. Do the rest in a child, or in a new run.`,
        { kind: 'too-many-steps' },
      );
    const base = name.toWellFormed();
    let [key, number] = [base, this.#repeats.get(base) ?? 1];
    while (this.#keys.has(key) || key.endsWith(UNDO_SUFFIX)) key = `${base}#${++number}`;
    if (number > 1) this.#repeats.set(base, number);
    this.#keys.add(key);
    return key;
  }

  #open(step: Step): Step {
    const { key, kind } = step.report;
    const stored = this.#ahead.get(key);
    this.#ahead.delete(key);
    this.open.set(key, step);
    if (stored && stored.kind !== kind) {
      const message = `The step ${quote(key)} was stored as ${stored.kind}, and the code now has it as ${kind}. Resume the run on a worker with the old code, and give the new code another version.`;
      this.end({ status: 'paused', error: { kind: 'code-changed', message, stepKey: key } });
      return step;
    }
    if (stored?.undo && stored.status === 'succeeded') this.#undos?.found.set(key, step);
    if (stored) this.#update(step, stored);
    else this.changed.add(step);
    this.onChange();
    return step;
  }

  #update(step: Step, state: FunctionStep): void {
    step.state = state;
    if (!hasResult(state)) return void this.changed.add(step);
    this.open.delete(state.key);
    this.changed.delete(step);
    let [low, high] = [0, this.#due.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#due[middle]?.state?.revision as number) > state.revision) low = middle + 1;
      else high = middle;
    }
    this.#due.splice(low, 0, step);
  }

  /** From here on the function is left where it is, and the undos take its place. */
  #beginUndo(): void {
    const { owed, found } = this.#undos as Undos;
    this.#undos = this.ending = undefined;
    this.#isUndoing = true;
    this.open.clear();
    this.changed.clear();
    this.#due.length = 0;
    const undoAll = async (): Promise<void> => {
      for (const { key, output } of owed.reverse()) {
        const { report: { retry } = {}, code: { undo = () => missingUndo(key), timeoutMs } = {} } =
          found.get(key) ?? {};
        const body: Code['body'] = async (context) => {
          await undo(output as never, context);
        };
        await this.#open(
          new Step({ key: key + UNDO_SUFFIX, kind: 'code', retry }, 0, { body, timeoutMs }, this.#unawaited),
        );
      }
    };
    this.#begin = () =>
      void undoAll().then(
        () => this.end({ status: 'succeeded', output: null }),
        (thrown: unknown) => this.end({ status: 'failed', error: failureOf(thrown, 'undo-failed') }),
      );
  }
}

function faultInCode(
  { kind, function: name }: Omit<StepReport, 'key'>,
  code: Code | undefined,
): string | undefined {
  if (kind === 'child' && name === undefined) return 'its second argument must be a workflow, or { name }';
  if (code && typeof code.body !== 'function') return 'its body must be a function';
  return code?.undo === undefined || typeof code.undo === 'function'
    ? undefined
    : 'its undo must be a function';
}

function missingUndo(key: string): never {
  throw new NonRetriableError(
    `The code no longer comes to the step ${quote(key)} with an undo. Undo it by hand.`,
    { kind: 'code-changed' },
  );
}
