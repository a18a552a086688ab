import { CheckBudget, issuesAgainst, type Services, tokensOf, valueAt } from '#engine';
import { isJsonObject, type StepDefinition } from '#protocol';
import type { Fault } from './check-definition.ts';

/**
 * The inputs that a built-in capability is certain to refuse, found now and not when their step runs. Any
 * other capability may be a different one in the process that executes it.
 */
export function inputFaults(steps: readonly StepDefinition[], { capabilities }: Services): Fault[] {
  const budget = new CheckBudget();
  return steps.flatMap(({ kind, capability: key = '', input }, index) => {
    const capability = kind === 'capability' ? capabilities.get(key) : undefined;
    if (capability?.source !== 'builtin') return [];
    return issuesAgainst(capability.inputSchema, input ?? {}, budget)
      .filter(({ path }) => !isFilledLater(input, path))
      .map(({ path, message }): Fault => {
        const wantsQuotes =
          message === 'must be a string' && /number|boolean/.test(typeof valueAt(input, tokensOf(path)));
        return [index, `/input${path}`, wantsQuotes ? `${message}, so put it in quotes` : message];
      });
  });
}

/** Whether the pointer leads to, or through, a `$from` or a `$secret`. */
function isFilledLater(input: unknown, pointer: string): boolean {
  const tokens = tokensOf(pointer);
  return Array.from({ length: tokens.length + 1 }, (_, depth) => valueAt(input, tokens.slice(0, depth))).some(
    (value) => isJsonObject(value) && ('$from' in value || '$secret' in value),
  );
}
