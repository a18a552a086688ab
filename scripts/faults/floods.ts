import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { frame, peakMegabytes, RawServer, scratchDb } from '#testing';

const MiB = 1024 * 1024;
const MAX_MEGABYTES = 200;

function checkedPeak(server: RawServer): string {
  const peak = peakMegabytes(server.child.pid);
  if (peak === undefined) return 'memory not measured on this system';
  assert(peak < MAX_MEGABYTES, `The server grew to ${peak} MB.`);
  return `peak ${peak} MB`;
}

export async function endlessLine(mebibytes: number): Promise<string> {
  const server = await RawServer.initialized(scratchDb());
  server.write(Buffer.alloc(8 * MiB + 1, 'x'));
  // Awaited before any more is sent, which shows that the refusal does not wait for the line's end.
  assert.equal((await server.next()).error?.data.kind, 'frame_too_large');
  const piece = Buffer.alloc(MiB, 'x');
  for (let sent = 8; sent < mebibytes; sent++)
    if (!server.write(piece)) await once(server.child.stdin, 'drain');
  server.write('\n');
  await server.call('runtime/status');
  const peak = checkedPeak(server);
  await server.stop();
  return `a line of ${mebibytes} MiB: refused once, at the limit; ${peak}`;
}

/** Small requests with large replies are the worst case: the input alone says nothing of the load. */
export async function deafClient(requests: number, replyBytes: number, seconds: number): Promise<string> {
  const server = await RawServer.initialized(scratchDb());
  await server.call('goal/create', { id: 'g', title: 'x'.repeat(replyBytes) });
  server.write(Array.from({ length: requests }, (_, id) => frame(id, 'goal/read', { id: 'g' })).join(''));
  await sleep(seconds * 1000);
  const stalled = checkedPeak(server);
  for (let id = 0; id < requests; id++) assert.equal((await server.next()).id, id);
  await server.stop();
  return `${requests} replies of ${replyBytes} bytes, unread for ${seconds} s: all answered; ${stalled} while stalled`;
}
