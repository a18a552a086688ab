import { randomBytes } from 'node:crypto';
import { Runtime } from 'holon-runtime/runtime-core';
import { connectClient, listenTcp, spawnClient } from 'holon-runtime/transport';

// A child process with full access. It arrives initialized.
const local = await spawnClient({ db: 'state/holon.db' });
const { id: goalId } = await local.call('goal/create', { title: 'Ship it' });

// A listener on the same database, and a remote reader.
const token = randomBytes(32).toString('hex');
const runtime = await Runtime.open('state/holon.db');
const { url, done } = await listenTcp(runtime, { token });
const remote = await connectClient({ url, token });

await local.call('goal/set-status', { id: goalId, status: 'completed' });
for await (const event of remote.follow('session-event/list', { goalId })) {
  console.log(event.kind); // goal-status
  if (event.payload.status === 'completed') break;
}

await Promise.all([local.close(), remote.close(), done]);
await runtime.close();
