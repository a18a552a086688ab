/** The `{"$from": POINTER}` references in a step's input. */
import { isJsonObject, pointerTo } from '#protocol';

export interface Source {
  /** '' for the run's input. */
  readonly stepKey: string;
  readonly path: readonly string[];
}

/** Copies a template with each reference in it replaced. What is put in is not looked at again. */
export function fillTemplate(
  template: unknown,
  valueOf: (reference: Record<string, unknown>, at: string) => unknown,
  at = '',
): unknown {
  if (Array.isArray(template))
    return template.map((item, index) => fillTemplate(item, valueOf, pointerTo(at, index)));
  if (!isJsonObject(template)) return template;
  if (Object.hasOwn(template, '$from')) return valueOf(template, at);
  return Object.fromEntries(
    Object.entries(template).map(([key, member]) => [key, fillTemplate(member, valueOf, pointerTo(at, key))]),
  );
}

export function sourceOf(pointer: unknown): Source | undefined {
  if (typeof pointer !== 'string' || /~(?![01])/.test(pointer)) return undefined;
  const [whole, stepKey = '', rest = ''] = /^\/(?:input|steps\/([^/]+)\/output)(\/.*)?$/s.exec(pointer) ?? [];
  return whole === undefined ? undefined : { stepKey, path: tokensOf(rest) };
}

export function tokensOf(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((token) => token.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** Finds only what the JSON contains: not an array's `length`, nor anything inherited. */
export function valueAt(root: unknown, path: readonly string[]): unknown {
  let value = root;
  for (const token of path) {
    if (Array.isArray(value)) value = /^(0|[1-9]\d*)$/.test(token) ? value[Number(token)] : undefined;
    else value = isJsonObject(value) && Object.hasOwn(value, token) ? value[token] : undefined;
  }
  return value;
}
