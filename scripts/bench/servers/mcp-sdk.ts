/** The SDK's protocol layer alone: its fallback handler skips the tool schemas that a real server would check. */
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { type Append, appendDurably, readGoal } from './work.ts';

const server = new Server({ name: 'bench', version: '1' });
server.fallbackRequestHandler = async ({ method, params }) => {
  if (method === 'goal/read') return readGoal(params as { id: string });
  return method === 'session-event/append' ? appendDurably(params as unknown as Append) : {};
};
// It adds a listener for each reply that waits for the pipe to drain.
process.stdout.setMaxListeners(0);
void server.connect(new StdioServerTransport());
