/** What the other folders import as `#store`. Users cannot reach it, so it is free to change. */
export type { Watch } from './changes.ts';
export * from './domains/child-lane.ts';
export * from './domains/goal.ts';
export * from './domains/model-routing.ts';
export * from './domains/operation.ts';
export * from './domains/runtime.ts';
export * from './domains/session-artifact.ts';
export * from './domains/session-event.ts';
export * from './domains/turn.ts';
export * from './domains/workspace.ts';
export type { Filter } from './keyset.ts';
export type { LogTable } from './log-table.ts';
export type { Queue } from './queue.ts';
export type { Access, RecordTable } from './record-table.ts';
export { databaseNotReady } from './sqlite/failures.ts';
export { type Health, runtimeClosed, Store } from './store.ts';
export type { Transaction } from './transaction.ts';
