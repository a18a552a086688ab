import { isDeepStrictEqual } from 'node:util';
import { findCycles, type Transitions } from '#engine';
import {
  HolonError,
  type Issue,
  MAX_PLAN_STEPS,
  type NewPlanStep,
  type Plan,
  type PlanComparison,
  type PlanStep,
  type PlanWithSteps,
  quote,
} from '#protocol';

/** What `plan/set-status` may do. Approving and superseding have methods of their own. */
export const planTransitions: Transitions<Plan['status']> = {
  draft: ['in-review', 'completed', 'cancelled'],
  'in-review': ['draft', 'changes-requested', 'rejected', 'cancelled'],
  'changes-requested': ['draft', 'in-review', 'rejected', 'cancelled'],
  approved: ['completed', 'cancelled'],
  rejected: [],
  superseded: [],
  completed: [],
  cancelled: [],
};

export const editable = ['draft', 'in-review', 'changes-requested'] as const;
export const revisable = [...editable, 'approved', 'rejected'] as const;

export const stepTransitions: Transitions<PlanStep['status']> = {
  pending: ['running', 'succeeded', 'failed', 'skipped'],
  running: ['pending', 'succeeded', 'failed', 'skipped'],
  succeeded: [],
  failed: [],
  skipped: [],
};

type Node = Pick<NewPlanStep, 'key' | 'dependsOn'>;

/** Refuses repeated keys, unknown dependencies and cycles, naming each. `pathOf` gives a step's place in the params. */
export function checkGraph(steps: readonly Node[], pathOf: (index: number) => string): void {
  const issues: Issue[] = [];
  if (steps.length > MAX_PLAN_STEPS)
    issues.push({ path: pathOf(MAX_PLAN_STEPS), message: `is over the limit of ${MAX_PLAN_STEPS} steps` });
  const keys = steps.map(({ key }) => key);
  steps.forEach(({ key, dependsOn = [] }, index) => {
    if (keys.indexOf(key) !== index)
      issues.push({ path: `${pathOf(index)}/key`, message: `repeats the key ${quote(key)}` });
    for (const unknown of dependsOn.filter((other) => !keys.includes(other))) {
      issues.push({ path: `${pathOf(index)}/dependsOn`, message: `names no step ${quote(unknown)}` });
    }
  });
  for (const { key, route } of findCycles(new Map(steps.map((step) => [step.key, step.dependsOn ?? []])), 1))
    issues.push({ path: `${pathOf(keys.indexOf(key))}/dependsOn`, message: `makes a cycle: ${route}` });
  const [first] = issues;
  if (first === undefined) return;
  throw new HolonError('invalid_params', `Invalid steps: ${first.path || 'the step'} ${first.message}.`, {
    issues: issues.slice(0, 20),
    fix: 'Give each step its own key, and let it depend only on other steps of the plan, in one direction.',
  });
}

export function compare(parent: PlanWithSteps, child: PlanWithSteps): PlanComparison {
  const twinIn = ({ steps }: PlanWithSteps, { key }: PlanStep): PlanStep | undefined =>
    steps.find((step) => step.key === key);
  const shared = (plan: PlanWithSteps, other: PlanWithSteps): string[] =>
    plan.steps.filter((step) => twinIn(other, step)).map(({ key }) => key);
  const changed = child.steps.flatMap((step) => {
    const before = twinIn(parent, step);
    const fields = (['title', 'description', 'dependsOn', 'capability', 'input'] as const).filter(
      (field) => before && !isDeepStrictEqual(before[field], step[field]),
    );
    return fields.length > 0 ? [{ key: step.key, fields }] : [];
  });
  return {
    planId: child.id,
    parentPlanId: parent.id,
    changedFields: (['title', 'description'] as const).filter((field) => parent[field] !== child[field]),
    added: child.steps.filter((step) => !twinIn(parent, step)),
    removed: parent.steps.filter((step) => !twinIn(child, step)),
    changed,
    reordered: !isDeepStrictEqual(shared(parent, child), shared(child, parent)),
  };
}
