/** The second client of the `freezes` benchmark. In a process of its own, so that only the host can keep it waiting. */
import { setTimeout as sleep } from 'node:timers/promises';
import { connectClient } from 'holon-runtime/transport';

const client = await connectClient({ url: `unix://${process.argv[2]}` });
const { id: goalId } = await client.call('goal/create', { title: 'The bystander’s' });
const calls = [
  () => client.call('goal/read', { id: goalId }),
  () => client.call('session-event/append', { goalId, events: [{ kind: 'acme.note' }] }),
];
for (const call of calls) await call();

const stop = new AbortController();
process.stdin.on('end', () => stop.abort()).resume();
console.log('ready');
let longestMs = 0;
while (!stop.signal.aborted) {
  for (const call of calls) {
    const started = performance.now();
    await call();
    longestMs = Math.max(longestMs, performance.now() - started);
  }
  await sleep(2);
}
console.log(longestMs);
await client.close();
