/** Finds everything that is wrong with a definition in one pass, so that one round of fixes is enough. */
import { Ancestry, fillTemplate, findCycles, replaceSecrets, sourceOf, toUtc } from '#engine';
import {
  closed,
  compileReport,
  HolonError,
  isJsonObject,
  type Issue,
  type JsonObject,
  mapValues,
  MAX_WORKFLOW_STEPS,
  NewStep,
  quote,
  type Report,
  type StepDefinition,
  type StepKind,
} from '#protocol';

/** Enough for any definition that a person wrote, and few enough that the error stays a small frame. */
const MAX_ISSUES = 100;
const MAX_FAULTS = 10_000;
const MAX_EXPLAINED_LENGTH = 1024 * 1024;

type Step = Partial<StepDefinition>;
export type Fault = [index: number, field: string, message: string];

const FIELDS: Readonly<Record<StepKind, { required?: keyof Step; optional: readonly (keyof Step)[] }>> = {
  capability: {
    required: 'capability',
    optional: ['input', 'requiresApproval', 'retry', 'timeoutMs', 'target'],
  },
  external: { optional: ['queue', 'input', 'idempotent', 'requiresApproval', 'retry', 'timeoutMs'] },
  'human-gate': { required: 'prompt', optional: [] },
  'wait-timer': { optional: ['durationMs', 'until'] },
  'wait-for-event': { optional: ['eventType', 'timeoutMs'] },
};

/** Moves a `$from` in a prompt or a timer to `from`, where a stored step has it. */
export function withSources<Given extends Partial<NewStep>>(given: Given): Given & Step {
  const step: JsonObject = { ...given };
  const from = { ...given.from };
  for (const field of ['prompt', 'durationMs', 'until'] as const) {
    const value = given[field];
    if (typeof value !== 'object') continue;
    from[field] = value.$from;
    delete step[field];
  }
  return { ...step, from: Object.keys(from).length > 0 ? from : undefined } as Given & Step;
}

export function checkDefinition(steps: readonly StepDefinition[], ofTargets: readonly Fault[]): void {
  const faults = [...faultsOf(steps), ...ofTargets];
  if (faults.length > 0) throw refusal(steps, faults, []);
}

let reportStep: Report | undefined;

/** For params that the schema has refused: its faults by step, and those that it cannot see. */
export function explainDefinition(params: unknown, error: HolonError): HolonError {
  const given = isJsonObject(params) ? params.steps : undefined;
  if (!Array.isArray(given) || given.length > MAX_WORKFLOW_STEPS || given.length === 0) return error;
  if (JSON.stringify(given).length > MAX_EXPLAINED_LENGTH) return error;
  const report = (reportStep ??= compileReport(closed(NewStep), 'all'));
  const unfit: Fault[] = [];
  const steps = given.map((step, index): Step => {
    const usable: JsonObject = isJsonObject(step) ? { ...step } : {};
    for (const { path, message } of report(step)) {
      unfit.push([index, path, message]);
      delete usable[path.split('/')[1] ?? ''];
    }
    return withSources(usable);
  });
  const further = faultsOf(steps, new Set(unfit.map(([index]) => index)));
  const outside = error.issues?.filter(({ path }) => !path.startsWith('/steps/')) ?? [];
  return refusal(steps, [...unfit, ...further], outside);
}

function refusal(steps: readonly Step[], faults: readonly Fault[], outside: readonly Issue[]): HolonError {
  const inside = faults
    .toSorted(([a], [b]) => a - b)
    .map(([index, field, message]): Issue => {
      const key = steps[index]?.key;
      return { path: `/steps/${index}${field}`, message: key ? `of step ${quote(key)} ${message}` : message };
    });
  const issues = [...outside, ...inside];
  const more = issues.length > 1 ? ` (and ${issues.length - 1} more)` : '';
  return new HolonError(
    'invalid_params',
    `Invalid workflow: ${issues[0]?.path} ${issues[0]?.message}${more}.`,
    {
      issues: issues.slice(0, MAX_ISSUES),
      fix: 'Correct each fault that is named. Nothing was stored.',
    },
  );
}

/** A step that the schema has refused is `unsure`: what it lacks may be just what was mistyped, which is one fault and not two. */
function faultsOf(steps: readonly Step[], unsure: ReadonlySet<number> = new Set()): Fault[] {
  const faults: Fault[] = [];
  const dependencies = new Map<string, readonly string[]>();
  steps.forEach(({ key, dependsOn = [] }, index) => {
    if (key !== undefined && dependencies.has(key)) faults.push([index, '/key', 'is used twice']);
    else if (key !== undefined) dependencies.set(key, dependsOn);
  });
  // A name that matches no step may be that of the step whose own key was refused.
  const hasAllKeys = steps.every(({ key }) => key !== undefined);
  const ancestry = new Ancestry(dependencies);
  steps.forEach((step, index) => {
    const add = (field: string, message: string): unknown =>
      faults.length < MAX_FAULTS && faults.push([index, field, message]);
    const unknown = (step.dependsOn ?? []).filter((other) => !dependencies.has(other));
    if (hasAllKeys) for (const other of unknown) add('/dependsOn', `names no step ${quote(other)}`);
    checkFields(step, add, unsure.has(index));
    const dependsOn = (key: string): boolean =>
      unsure.has(index) || unknown.length > 0 || ancestry.leadsTo(step.dependsOn ?? [], key);
    checkInput(step, (key) => !hasAllKeys || dependencies.has(key), dependsOn, add);
  });
  for (const cycle of findCycles(dependencies, MAX_ISSUES))
    faults.push([
      steps.findIndex(({ key }) => key === cycle.key),
      '/dependsOn',
      `makes a cycle: ${cycle.route}`,
    ]);
  return faults;
}

type Add = (field: string, message: string) => unknown;

function checkFields(step: Step, add: Add, isUnsure: boolean): void {
  const { key: _key, kind, dependsOn: _dependsOn, when: _when, from, ...given } = step;
  const own: JsonObject = { ...given, ...from };
  for (const field of Object.keys(from ?? {})) if (field in given) add(`/from/${field}`, 'is given twice');
  if (kind === undefined) return;
  const { required, optional } = FIELDS[kind];
  const allowed: readonly string[] = required ? [required, ...optional] : optional;
  for (const field of Object.keys(own))
    if (!allowed.includes(field))
      add(`/${field}`, `is not a field of kind ${kind} (it has: ${allowed.join(', ')})`);
  if (isUnsure) return;
  if (required && own[required] === undefined) add(`/${required}`, `is required for kind ${kind}`);
  if (kind === 'wait-timer' && (own.durationMs === undefined) === (own.until === undefined))
    add('/durationMs', 'or until is required, but not both');
  try {
    if (step.until !== undefined) toUtc(step.until, '');
  } catch {
    add('/until', 'is not a date and time that exists');
  }
}

function checkInput(
  step: Step,
  isStep: (key: string) => boolean,
  dependsOn: (key: string) => boolean,
  add: Add,
): void {
  const sources = mapValues(step.from ?? {}, ($from) => ({ $from }));
  fillTemplate({ input: step.input, when: step.when, ...sources }, (reference, at) => {
    const source = sourceOf(reference.$from);
    const field = `${at}/$from`;
    if (Object.keys(reference).length > 1) return add(field, 'must be the only field of its object');
    if (source === undefined) return add(field, 'must be a JSON Pointer into /input or /steps/KEY/output');
    if (source.stepKey === '') return undefined;
    if (!isStep(source.stepKey)) return add(field, `names no step ${quote(source.stepKey)}`);

    return (
      dependsOn(source.stepKey) || add(field, `names ${quote(source.stepKey)}, which it does not depend on`)
    );
  });
  if (step.kind !== 'external') return;
  replaceSecrets(step.input, (name) => {
    add(
      '/input',
      `names the secret ${quote(name)}, but secrets never leave the runtime: give it to the worker itself`,
    );
    return name;
  });
}
