/** What the other folders import as `#rpc`. Users cannot reach it, so it is free to change. */
export * from './compile-schema.ts';
export * from './dispatcher.ts';
export * from './errors.ts';
export * from './in-order.ts';
export * from './json-schema.ts';
export * from './json-text.ts';
export * from './json-value.ts';
export * from './limits.ts';
export * from './method-map.ts';
export * from './method.ts';
export * from './openrpc.ts';
export * from './protocol.ts';
export * from './published-schemas.ts';
export * from './schema-files.ts';
export * from './session.ts';
export * from './until-cancelled.ts';
export * from './validate-params.ts';
