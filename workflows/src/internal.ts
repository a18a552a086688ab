/** What the CLI imports as `#workflows`. Users cannot reach it, so it is free to change. */
export type { Holon } from './calls.ts';
export { startWorkflow } from './start.ts';
export { work } from './worker.ts';
export { type AnyWorkflow, isWorkflow } from './workflow.ts';
