/** Records a short agent session over stdio, while a read-only client follows it over TCP. */
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { NewSessionEvent, SessionEvent } from 'holon-runtime/protocol';
import { Runtime } from 'holon-runtime/runtime-core';
import { connectClient, HolonError, listenTcp, spawnClient } from 'holon-runtime/transport';

const folder = mkdtempSync(join(tmpdir(), 'holon-demo-'));
const db = join(folder, 'holon.db');

const tool = await spawnClient({ db });
const { id: goalId, title } = await tool.call('goal/create', { title: 'Fix the login test' });
console.log(`1. A tool spawned Holon over stdio and created the goal "${title}".`);

// This process opens the same database, and shares it read-only.
const token = randomBytes(32).toString('hex');
const shared = await Runtime.open(db);
const listener = await listenTcp(shared, { token });
const reader = await connectClient({ url: listener.url, token });
console.log(`2. A ${reader.handshake.access} client connected to ${listener.url}, and follows the goal:\n`);

async function follow(): Promise<void> {
  for await (const event of reader.follow('session-event/list', { goalId })) {
    console.log(`   ${String(event.seq).padStart(2)}  ${event.kind.padEnd(17)} ${gist(event)}`);
    if (event.kind === 'goal-status') return;
  }
}

async function record(): Promise<void> {
  const { id: turnId } = await tool.call('turn/start', { goalId, input: 'Why does the login test fail?' });
  const events: NewSessionEvent[] = [
    { kind: 'reasoning', payload: { text: 'Run the test first.' } },
    { kind: 'tool-call', payload: { callId: 'c1', name: 'shell', input: 'npm test -- login' } },
    { kind: 'tool-result', payload: { callId: 'c1', outcome: 'error', output: 'cookie expired' } },
    {
      kind: 'message',
      payload: { role: 'assistant', text: 'The fixture’s cookie has expired. I renewed it.' },
    },
  ];
  for (const event of events) {
    await sleep(250);
    await tool.call('session-event/append', { goalId, events: [{ ...event, turnId }] });
  }
  await tool.call('session-artifact/create', {
    goalId,
    turnId,
    kind: 'patch',
    name: 'fix.diff',
    text: '+ttl: 1y\n',
  });
  await tool.call('model-routing/record', { goalId, turnId, usage: { input: 1200, output: 85 } });
  await tool.call('turn/set-status', { id: turnId, status: 'completed' });
  await tool.call('goal/set-status', { id: goalId, status: 'completed' });
}

function gist({ payload }: SessionEvent): string {
  const { text, input, output, status, artifactId, routingId } = payload as Record<
    string,
    string | undefined
  >;
  return text ?? input ?? output ?? status ?? artifactId ?? routingId ?? '';
}

await Promise.all([follow(), record()]);

const refused = await reader.call('goal/delete', { id: goalId }).catch((error: unknown) => error);
if (!(refused instanceof HolonError)) throw new Error('A remote write went through.');
console.log(`\n3. The reader tried to delete the goal, and got ${refused.kind}: ${refused.message}`);

const { counters } = await reader.call('transport/status');
console.log('4. Its connection’s counters:\n');
for (const [name, count] of Object.entries(counters)) console.log(`   ${String(count).padStart(2)}  ${name}`);

await Promise.all([reader.close(), tool.close(), listener.done]);
await shared.close();
rmSync(folder, { recursive: true });
