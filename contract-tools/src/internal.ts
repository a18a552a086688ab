/** What the CLI and the scripts import as `#contract-tools`. Users cannot reach it, so it is free to change. */
export * from './cli/flags.ts';
export * from './cli/harmless.ts';
export * from './cli/output.ts';
export * from './cli/params.ts';
export * from './cli/read-input.ts';
export * from './cli/reword.ts';
export * from './cli/shell.ts';
export * from './cli/usage-error.ts';
export * from './markdown.ts';
export * from './mcp/serve-mcp.ts';
export * from './mcp/serve-tools.ts';
export * from './schemas.ts';
export * from './source.ts';
export * from './upstream.ts';
