/** The public face of `holon-runtime/runtime-core`. Whatever is exported here is kept in every release. */
export { HolonError } from '#protocol';
export type { Capability, CapabilityContext } from '#engine/capabilities/port';
export type { RuntimeHandlerContext } from './handler-context.ts';
export { Runtime, type RuntimeOptions } from './runtime.ts';
export type { ImportOptions, ImportReport } from '#features/history/report';
