import { serveTools } from '#contract-tools';
import { holonProtocol } from '#protocol';
import type { Invocation } from '../invocation.ts';
import { openRuntime } from '../target.ts';
import { toolsOf } from './tools.ts';

const INSTRUCTIONS =
  'Holon keeps your goals, plans, questions and evidence where a person can see them. Make a goal first. Before an action ' +
  'with a side effect, request an approval, and go ahead only once it is "approved": read it with waitMs to wait for that.';

export async function serveHolonMcp(invocation: Invocation): Promise<void> {
  // Stdout is for MCP alone.
  invocation.output.json = false;
  invocation.refuseConnect();
  const runtime = await openRuntime(invocation, true);
  try {
    await runtime.call('runtime/initialize');
    const { name, version } = holonProtocol;
    await serveTools({
      name,
      version,
      instructions: INSTRUCTIONS,
      tools: await toolsOf(runtime),
      close: () => runtime.close(),
    });
  } finally {
    await runtime.close();
  }
}
