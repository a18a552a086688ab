import { isJsonObject, type JsonObject } from '#protocol';
import { Failure } from './failure.ts';

const REFERENCE = /\$\{([\w.]+)\}/g;

/**
 * Fills in the parts of a step that JSON cannot spell, or that are known only while it runs:
 * `${saved.path}`, `{"$repeat": text, "times": n}`, `{"$list": item, "times": n}` and `{"$nest": depth}`.
 * `{"$literal": value}` is left as it is.
 */
export function expand(value: unknown, saved: JsonObject): unknown {
  if (typeof value === 'string') {
    const [only] = value.matchAll(REFERENCE);
    // Alone in its string, a reference keeps its type.
    if (only?.[0] === value) return lookUp(only[1] ?? '', saved);
    return value.replace(REFERENCE, (_, path: string) => String(lookUp(path, saved)));
  }
  if (Array.isArray(value)) return value.map((item) => expand(item, saved));
  if (!isJsonObject(value)) return value;
  if ('$literal' in value) return value.$literal;
  if (typeof value.$repeat === 'string') return value.$repeat.repeat(Number(value.times));
  if ('$list' in value)
    return Array.from({ length: Number(value.times) }, (_, i) => expand(value.$list, { ...saved, i }));
  if ('$nest' in value) return JSON.parse('['.repeat(Number(value.$nest)) + ']'.repeat(Number(value.$nest)));
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, expand(member, saved)]));
}

function lookUp(path: string, saved: JsonObject): unknown {
  const value = path
    .split('.')
    .reduce<unknown>((parent, key) => (parent as JsonObject | undefined)?.[key], saved);
  if (value === undefined) throw new Failure(`An earlier result has no ${path}.`);
  return value;
}
