/** The public face of `holon-runtime/runtime-core`. Whatever is exported here is kept in every release. */
export { HolonError } from '#protocol';
export type { RuntimeHandlerContext } from './extension.ts';
export { Runtime, type RuntimeOptions } from './runtime.ts';
export type { Capability, CapabilityContext } from './capabilities/capability.ts';
