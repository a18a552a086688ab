import {
  CheckBudget,
  type Context,
  findCapability,
  issuesAgainst,
  machineReasons,
  replaceSecrets,
} from '#engine';
import { clip, type PlanStep, type PlanWithSteps, quote, type Reason, type Run } from '#protocol';
import { assumptions, goals, questions, workspaces } from '#store';

/** Every reason at once, so that one round of fixes is enough. Of questions and assumptions, a page each. */
export async function reasonsAgainst(
  context: Context,
  { goalId }: Run,
  plan: PlanWithSteps,
): Promise<Reason[]> {
  const reasons: Reason[] = [];
  const add = (kind: string, message: string): number => reasons.push({ kind, message });
  const goal = await goals.read(context, goalId);
  if (goal.status !== 'active') add('goal-not-active', `The goal is ${goal.status}.`);
  if (plan.status !== 'approved' && !(plan.status === 'draft' && goal.autoEndToEnd))
    add('plan-not-approved', `The plan is ${plan.status}, not approved.`);
  const open = await questions.list(context, { goalId, status: 'open', blocking: true }, {});
  for (const { id, text } of open.items) {
    add('blocking-question-open', `The question ${id} is open: ${clip(text)}`);
  }
  for (const { id, text } of (await assumptions.list(context, { goalId, status: 'rejected' }, {})).items) {
    add('assumption-rejected', `The assumption ${id} was rejected: ${clip(text)}`);
  }
  if (goal.workspaceId !== null)
    reasons.push(
      ...machineReasons(context, await workspaces.readField(context, goal.workspaceId, 'machine')),
    );
  const budget = new CheckBudget();
  for (const step of plan.steps)
    reasons.push(...(step.status === 'pending' ? await stepReasons(context, step, budget) : []));
  return reasons;
}

async function stepReasons(
  context: Context,
  { key, capability: wanted, input }: PlanStep,
  budget: CheckBudget,
): Promise<Reason[]> {
  if (wanted === null) return [];
  const reason = (kind: string, message: string): Reason => ({ kind, message: `Step ${key}: ${message}` });
  const capability = await findCapability(context, wanted);
  if (capability === undefined)
    return [reason('capability-missing', `There is no capability ${quote(wanted)}.`)];
  if (capability.blocked) return [reason(capability.blocked.kind, capability.blocked.message)];

  const unlisted: string[] = [];
  // A secret's value is not read, and so not checked, until the step runs.
  const withStandIns = replaceSecrets(input ?? {}, (name) => {
    if (!Object.hasOwn(context.services.configuration.secrets.value, name)) unlisted.push(name);
    return name;
  });
  return [
    ...unlisted.map((name) =>
      reason('secret-missing', `The secret ${quote(name)} is not listed in the user’s configuration.`),
    ),
    ...issuesAgainst(capability.inputSchema, withStandIns, budget)
      .filter(({ path }) => !leadsToSecret(input, path))
      .map(({ path, message }) => reason('invalid-input', `input${path} ${message}.`)),
  ];
}

function leadsToSecret(input: unknown, pointer: string): boolean {
  const value = pointer
    .split('/')
    .slice(1)
    .reduce<unknown>((parent, key) => Reflect.get(Object(parent), key), input);
  return typeof Reflect.get(Object(value), '$secret') === 'string';
}
