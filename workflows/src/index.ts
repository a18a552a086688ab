/** The public face of `holon-runtime/workflows`. Whatever is exported here is kept in every release. */
export type { StepContext } from './attempt.ts';
export type { StepOptions, Workflow, WorkflowContext } from './context.ts';
export { NonRetriableError, WorkflowError } from './errors.ts';
export { type RunHandle, type StartOptions, startWorkflow } from './start.ts';
export { type TestOptions, type TestRuntime, testWorkflows } from './testing.ts';
export { runWorkflows, type WorkflowWorkerOptions } from './worker.ts';
export { workflow } from './workflow.ts';
