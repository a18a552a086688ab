import type { Context, FeatureHandlers } from '#engine';
import { explainDefinition } from '#features/workflows/index';
import type { DomainMethods, HolonError } from '#protocol';
import { features } from './features.ts';

export const handlers: FeatureHandlers<DomainMethods> = Object.assign(
  {},
  ...features.map((feature) => feature.handlers),
);

/** A repeated execute does not run again. It answers with its run as that is now. */
export const repeatedAs: ByMethod<(params: { id: string }, context: Context) => unknown> = {
  'run/execute': handlers['run/read'],
  'run/execute-safe': handlers['run/read'],
  'workflow-run/execute-ready': ({ id }, context) => handlers['workflow-run/read']({ id }, context),
  'workflow-run/execute-safe': ({ id }, context) => handlers['workflow-run/read']({ id }, context),
};

/** These add to the schema's refusal what it cannot see, so that the caller learns of every fault at once. */
export const explainers: ByMethod<(params: unknown, refusal: HolonError) => HolonError> = {
  'workflow-definition/create': explainDefinition,
};

type ByMethod<Value> = Readonly<Record<string, Value | undefined>>;
