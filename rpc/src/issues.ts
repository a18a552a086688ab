import type { ErrorObject } from 'ajv';
import type { Issue } from './errors.ts';
import type { JsonSchema } from './json-schema.ts';
import { pointerTo } from './json-value.ts';

/** Enough to fix a call in one go, and few enough that the error stays a small frame. */
const MAX_ISSUES = 20;

/** Rewords Ajv's errors so that each names the field at fault. They never repeat a value. */
export function toIssues(errors: readonly ErrorObject[]): Issue[] {
  const issues = new Map<string, Issue>();
  for (const error of errors) {
    if (issues.size === MAX_ISSUES) break;
    // These two only announce the errors of their branches.
    if (error.keyword === 'if' || error.keyword === 'anyOf') continue;
    const issue = describe(error);
    if (!issues.has(issue.path)) issues.set(issue.path, issue);
  }
  return [...issues.values()];
}

function describe({ keyword, instancePath: path, params, message, parentSchema }: ErrorObject): Issue {
  const schema = (parentSchema ?? {}) as JsonSchema;
  switch (keyword) {
    case 'required':
      return { path: pointerTo(path, params.missingProperty), message: 'is required' };
    case 'additionalProperties': {
      const known = Object.keys(schema.properties ?? {}).join(', ') || 'none';
      return {
        path: pointerTo(path, params.additionalProperty),
        message: `is not a known field (known: ${known})`,
      };
    }
    case 'enum':
      return { path, message: `must be one of ${schema.enum?.join(', ')}` };
    case 'const':
      return { path, message: `must be ${JSON.stringify(schema.const)}` };
    case 'type':
      return { path, message: `must be ${/^[aio]/.test(params.type) ? 'an' : 'a'} ${params.type}` };
    case 'pattern':
      return { path, message: schema.$comment ?? `must match ${schema.pattern}` };
    case 'minLength':
    case 'minItems':
      if (params.limit === 1) return { path, message: 'must not be empty' };
  }
  return { path, message: message?.replace('NOT', 'not') ?? 'is not valid' };
}
