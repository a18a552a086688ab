/** The public face of `holon-runtime/store`. Records are read and written through the runtime alone. */
export { formatVersion } from './migrations/index.ts';
