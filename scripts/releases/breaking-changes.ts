import { isDeepStrictEqual } from 'node:util';
import type { JsonSchema } from '#protocol';

export interface OpenRpc {
  readonly methods: readonly {
    readonly name: string;
    readonly params: readonly { name: string; required: boolean; schema: JsonSchema }[];
    readonly result: { schema: JsonSchema };
    readonly 'x-effect': string;
    readonly 'x-remote-scope'?: string;
    readonly 'x-before-initialize'?: string;
  }[];
  readonly components: {
    readonly schemas: Readonly<Record<string, JsonSchema>>;
    readonly errors: Readonly<Record<string, { code: number }>>;
  };
}

/** Params may only come to accept more, and results to promise more. */
type Side = 'params' | 'result';

const UPPER_BOUNDS = ['maximum', 'maxLength', 'maxItems'] as const;
const LOWER_BOUNDS = ['minimum', 'minLength', 'minItems'] as const;
/** Whether a change to these is safe cannot be computed, so any change is reported. */
const OPAQUE = ['pattern', 'const', 'default'] as const;

/** Every difference between two OpenRPC documents that could break a client written against the first. */
export function breakingChanges(before: OpenRpc, after: OpenRpc): string[] {
  const found: string[] = [];

  function compare(side: Side, path: string, old: JsonSchema, now: JsonSchema): void {
    const [olds, nows] = [variants(old, before), variants(now, after)];
    for (const variant of side === 'params' ? olds : nows) {
      const others = side === 'params' ? nows : olds;
      const twin = others.find((other) => covers(other.type, variant.type));
      if (twin === undefined)
        found.push(
          `${path} ${side === 'params' ? 'no longer takes' : 'may now be'} ${variant.type ?? 'any JSON'}`,
        );
      else if (side === 'params') compareVariant(side, path, variant, twin);
      else compareVariant(side, path, twin, variant);
    }
  }

  function compareVariant(side: Side, path: string, old: JsonSchema, now: JsonSchema): void {
    for (const [name, field] of Object.entries(old.properties ?? {})) {
      const twin = now.properties?.[name];
      if (twin === undefined) found.push(`${path}.${name} was removed`);
      else compare(side, `${path}.${name}`, field, twin);
    }
    if (old.items && now.items) compare(side, `${path}[]`, old.items, now.items);
    const [weaker, stronger] = side === 'params' ? [now, old] : [old, now];
    for (const name of weaker.required ?? []) {
      if (stronger.required?.includes(name)) continue;
      found.push(`${path}.${name} ${side === 'params' ? 'became required' : 'may now be missing'}`);
    }
    // Clients have to tolerate new values in a result, so only params have more to check.
    if (side === 'params') found.push(...narrowings(old, now).map((what) => `${path} ${what}`));
  }

  for (const old of before.methods) {
    const now = after.methods.find(({ name }) => name === old.name);
    if (now === undefined) {
      found.push(`${old.name} was removed`);
      continue;
    }
    for (const policy of ['x-effect', 'x-remote-scope', 'x-before-initialize'] as const) {
      if (old[policy] !== undefined && old[policy] !== now[policy])
        found.push(`${old.name} changed its ${policy}`);
    }
    compare('params', `${old.name} params`, paramsOf(old), paramsOf(now));
    compare('result', `${old.name} result`, old.result.schema, now.result.schema);
  }
  for (const [kind, { code }] of Object.entries(before.components.errors)) {
    if (after.components.errors[kind]?.code !== code) found.push(`The error ${kind} lost its code ${code}`);
  }
  return found;
}

function paramsOf({ params }: OpenRpc['methods'][number]): JsonSchema {
  return {
    type: 'object',
    properties: Object.fromEntries(params.map(({ name, schema }) => [name, schema])),
    required: params.filter(({ required }) => required).map(({ name }) => name),
  };
}

function variants(schema: JsonSchema, document: OpenRpc): JsonSchema[] {
  const target = schema.$ref && document.components.schemas[schema.$ref.split('/').at(-1) ?? ''];
  if (target) return variants(target, document);
  return schema.anyOf?.flatMap((variant) => variants(variant, document)) ?? [schema];
}

function covers(wide: string | undefined, narrow: string | undefined): boolean {
  return wide === undefined || wide === narrow || (wide === 'number' && narrow === 'integer');
}

function narrowings(old: JsonSchema, now: JsonSchema): string[] {
  const [was, is] = [old as Record<string, number | undefined>, now as Record<string, number | undefined>];
  const lostChoices =
    now.enum && (old.enum ?? ['any other value']).filter((value) => !now.enum?.includes(value));
  const newRules = now.allOf?.filter((rule) => !old.allOf?.some((known) => sameRule(known, rule))) ?? [];
  return [
    ...(lostChoices ?? []).map((value) => `no longer takes ${String(value)}`),
    ...UPPER_BOUNDS.filter((key) => (is[key] ?? Infinity) < (was[key] ?? Infinity)).map(
      (key) => `lowered its ${key}`,
    ),
    ...LOWER_BOUNDS.filter((key) => (is[key] ?? -Infinity) > (was[key] ?? -Infinity)).map(
      (key) => `raised its ${key}`,
    ),
    ...OPAQUE.filter((key) => now[key] !== undefined && !isDeepStrictEqual(old[key], now[key])).map(
      (key) => `changed its ${key}`,
    ),
    ...(newRules.length > 0 ? ['has a new or changed rule'] : []),
    ...(now.additionalProperties === false && old.additionalProperties !== false
      ? ['now refuses unknown fields']
      : []),
  ];
}

function sameRule(a: JsonSchema, b: JsonSchema): boolean {
  const withoutProse = (rule: JsonSchema): string =>
    JSON.stringify(rule, (key, value) => (key === 'description' ? undefined : value));
  return withoutProse(a) === withoutProse(b);
}
