import { HolonError } from '#protocol';
import { kebab } from './flags.ts';

/** Says `--goal-id` where the runtime says `/goalId`. `issues` keep their pointers, for programs. */
export function inTermsOfFlags(thrown: unknown, fix?: string, flagOf = kebab): unknown {
  if (!(thrown instanceof HolonError) || thrown.kind !== 'invalid_params' || !thrown.issues?.[0]?.path)
    return thrown;
  const faults = thrown.issues.map(({ path, message }) => {
    const [, field = '', ...inside] = path.split('/');
    return `--${flagOf(field)}${inside.length > 0 ? ` at /${inside.join('/')}` : ''} ${message}.`;
  });
  return new HolonError(thrown.kind, faults.join('\n'), { issues: thrown.issues, fix: fix ?? thrown.fix });
}
