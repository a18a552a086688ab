import { holonProtocol, type JsonObject, toHolonError } from '#protocol';
import { onShutdown } from '#transport';
import type { Invocation } from '../invocation.ts';
import { openRuntime } from '../target.ts';
import { toolsOf } from './tools.ts';
import { LineTransport } from './transport.ts';

const INSTRUCTIONS =
  'Holon keeps your goals, plans, questions and evidence where a person can see them. Make a goal first. Before an action ' +
  'with a side effect, request an approval, and go ahead only once it is "approved": read it with waitMs to wait for that.';

const LAST_CALLS_MS = 1000;

/** Holon checks the params itself, and its errors name the field and a fix. */
const unchecked = {
  getValidator: () => (data: unknown) => ({
    valid: true as const,
    data: data as never,
    errorMessage: undefined,
  }),
};

export async function serveMcp(invocation: Invocation): Promise<void> {
  // Stdout is for MCP alone.
  invocation.output.json = false;
  invocation.refuseConnect();
  const [{ fromJsonSchema, isJSONRPCRequest, McpServer }, { serveStdio }] = await Promise.all([
    import('@modelcontextprotocol/server'),
    import('@modelcontextprotocol/server/stdio'),
  ]);
  const runtime = await openRuntime(invocation, true);
  try {
    await runtime.call('runtime/initialize');
    const tools = await toolsOf(runtime);
    const transport = new LineTransport(process.stdin, process.stdout, isJSONRPCRequest);

    const served = serveStdio(
      () => {
        const server = new McpServer(
          { name: 'holon', version: holonProtocol.version },
          { instructions: INSTRUCTIONS },
        );
        for (const { name, description, inputSchema, readOnly, run } of tools) {
          const annotations = {
            readOnlyHint: readOnly,
            destructiveHint: false,
            openWorldHint: name === 'workflow_run_create',
          };
          server.registerTool(
            name,
            { description, annotations, inputSchema: fromJsonSchema<JsonObject>(inputSchema, unchecked) },
            (params, { mcpReq }) =>
              run(params, mcpReq.signal).then(
                (result) => ({
                  content: [{ type: 'text' as const, text: JSON.stringify(result) }],
                  structuredContent: result,
                }),
                (thrown: unknown) => {
                  const { message, data } = toHolonError(thrown).toJSON();
                  return {
                    content: [{ type: 'text' as const, text: JSON.stringify({ message, ...data }) }],
                    isError: true,
                  };
                },
              ),
          );
        }
        return server;
      },
      { transport },
    );
    let shutdown: ReturnType<typeof onShutdown> | undefined;
    await new Promise<void>((ended) => {
      shutdown = onShutdown(ended);
      void transport.inputEnded.then(ended);
    });
    // What has been received is answered. Closing the runtime then ends the calls that only wait.
    await transport.answered(LAST_CALLS_MS);
    await runtime.close();
    await transport.answered(LAST_CALLS_MS);
    await served.close();
    shutdown?.dispose();
    process.stdin.destroy();
  } finally {
    await runtime.close();
  }
}
