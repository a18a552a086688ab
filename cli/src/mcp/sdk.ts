/** The build's entry for the MCP SDK, which puts both of its modules into one file that only `holon mcp serve` reads. */
export { fromJsonSchema, isJSONRPCRequest, McpServer } from '@modelcontextprotocol/server';
export { serveStdio } from '@modelcontextprotocol/server/stdio';
