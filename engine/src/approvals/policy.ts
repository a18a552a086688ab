import type { Autonomy, CapabilityEffect, Policy, PolicyRule, Trust } from '#protocol';

export type Verdict = PolicyRule['decision'];

export interface Intent {
  /** A capability's key, or an outside agent's tool. */
  readonly name: string;
  readonly effect: CapabilityEffect;
  readonly trust: Trust;
  /** The effect is only the caller's word, so a rule that names the tool outranks any about effects. */
  readonly claimed?: boolean;
  /** It may reach outside the workspace, so a posture takes it for irreversible whatever its effect. */
  readonly sensitive?: boolean;
}

const VERDICTS: readonly Verdict[] = ['allow', 'ask', 'deny'];
const TRUSTS: readonly Trust[] = [
  'trusted-operator',
  'trusted-system',
  'trusted-integration',
  'untrusted-external',
];

function strictest(verdicts: readonly Verdict[]): Verdict | undefined {
  return VERDICTS.findLast((verdict) => verdicts.includes(verdict));
}

export function lowestTrust(trusts: readonly (Trust | undefined)[]): Trust {
  return TRUSTS.findLast((trust) => trusts.includes(trust)) ?? 'trusted-operator';
}

/** Not a regular expression, which a pattern with many stars could make slow. */
function matchesPattern(pattern: string, name: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return name === first;
  let at = name.startsWith(first) ? first.length : -1;
  for (const part of rest)
    at = at === -1 || !name.includes(part, at) ? -1 : name.indexOf(part, at) + part.length;
  return at !== -1 && name.length - at >= last.length && name.endsWith(last);
}

/** Without the differences that nobody means: case, invisible characters, spaces at the ends, and a model's `fs_read` for `fs/read`. */
function folded(text: string): string {
  return text
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .replaceAll('/', '_')
    .trim()
    .toLowerCase();
}

/** A slip in a rule must never let a call through, so only `allow` needs the exact name. */
export function namesCapability({ capability = '*', decision }: PolicyRule, name: string): boolean {
  return (
    matchesPattern(capability, name) ||
    (decision !== 'allow' && matchesPattern(folded(capability), folded(name)))
  );
}

function byRules(rules: readonly PolicyRule[], { name, effect, claimed }: Intent): Verdict | undefined {
  const names = ({ capability = '*' }: PolicyRule): boolean => claimed === true && capability.trim() !== '*';
  // A claim cannot get a tool out from under a rule that restricts it by name.
  const fitsEffect = (rule: PolicyRule): boolean =>
    (rule.effect ?? effect) === effect || (names(rule) && rule.decision !== 'allow');
  const matching = rules.filter((rule) => namesCapability(rule, name) && fitsEffect(rule));
  const naming = matching.filter(names);
  return strictest((naming.length > 0 ? naming : matching).map(({ decision }) => decision));
}

function byPosture(autonomy: Autonomy, { effect: claimed, trust, sensitive }: Intent): Verdict {
  const effect = sensitive ? 'irreversible' : claimed;
  if (effect === 'read-only' || autonomy === 'unrestricted') return 'allow';
  if (autonomy === 'ask') return 'ask';
  return effect === 'reversible' || (autonomy === 'allow-all' && trust !== 'untrusted-external')
    ? 'allow'
    : 'ask';
}

/** The stricter of this process's policy and the one that a run was created under. */
export function judge(intent: Intent, own: Policy, stored: Policy | null = null): Verdict {
  const under = ({ rules, restrictions, autonomy }: Policy, fallback: Autonomy): Verdict[] => [
    byRules(rules, intent) ?? byPosture(autonomy ?? fallback, intent),
    byRules(restrictions, intent) ?? 'allow',
  ];
  // A stored policy without a posture has no opinion beyond its rules.
  return strictest([...under(own, 'ask'), ...(stored ? under(stored, 'unrestricted') : [])]) ?? 'deny';
}

/** A run keeps the policy that it was created under, if anything was set. */
export function policyToKeep(policy: Policy): Policy | null {
  const { autonomy, rules, restrictions } = policy;
  return autonomy !== null || rules.length > 0 || restrictions.length > 0 ? structuredClone(policy) : null;
}
