/** Prompts agent.ts through the official ACP SDK, which checks every message against ACP's own schemas. */
import { spawn } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { client, ndJsonStream, PROTOCOL_VERSION } from '@agentclientprotocol/sdk';

const agent = fileURLToPath(import.meta.resolve('./agent.ts'));
const child = spawn(process.execPath, [...process.execArgv, agent], { stdio: ['pipe', 'pipe', 'inherit'] });
const stream = ndJsonStream(
  Writable.toWeb(child.stdin),
  Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>,
);

await client({ name: 'example' })
  .onRequest('session/request_permission', ({ params }) => {
    console.log(params.toolCall.title); // Shout
    return { outcome: { outcome: 'selected', optionId: 'yes' } };
  })
  .onNotification('session/update', ({ params: { update } }) => {
    if (update.sessionUpdate !== 'agent_message_chunk' || update.content.type !== 'text') return;
    console.log(update.content.text); // HELLO
  })
  .connectWith(stream, async (peer) => {
    await peer.request('initialize', { protocolVersion: PROTOCOL_VERSION });
    const { sessionId } = await peer.request('session/new', { cwd: process.cwd(), mcpServers: [] });
    const { stopReason } = await peer.request('session/prompt', {
      sessionId,
      prompt: [{ type: 'text', text: 'hello' }],
    });
    console.log(stopReason); // end_turn
  });
child.stdin.end();
