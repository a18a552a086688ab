import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { type Dispatcher, HolonError } from '#protocol';
import type { Connections } from './connections.ts';

/** The shortest limit among the systems. A longer path would be cut off in silence. */
const MAX_PATH_BYTES = 103;

/** Full access for whoever may open the file. The caller holds the lock, so one that is there is a dead host's. */
export async function listenLocally(
  wanted: string,
  dispatcher: Dispatcher,
  connections: Connections,
  onError: (cause: unknown) => void,
): Promise<{ path: string; close(): void }> {
  const isPipe = process.platform === 'win32';
  const elsewhere = !isPipe && Buffer.byteLength(wanted) > MAX_PATH_BYTES;
  const path = isPipe
    ? `\\\\.\\pipe\\holon-${randomBytes(16).toString('hex')}`
    : elsewhere
      ? join(mkdtempSync(join(tmpdir(), 'holon-')), 'host.sock')
      : wanted;
  const server = createServer({ allowHalfOpen: true }, (socket) =>
    connections.serve(dispatcher, socket, { kind: 'socket' }),
  );
  if (!isPipe) rmSync(path, { force: true });
  // So that it is private from the first moment, even in a folder that is not.
  const mask = process.umask(0o177);
  const listening = once(server.listen({ path, backlog: 2048 }), 'listening');
  process.umask(mask);
  await listening.catch((cause: NodeJS.ErrnoException) => {
    throw new HolonError('storage_failed', `Cannot listen on ${path} (${cause.code}).`, {
      fix: 'Give a --state-dir on a local disk.',
      cause,
    });
  });
  server.on('error', onError);
  if (!isPipe) chmodSync(path, 0o600);
  return {
    path,
    close() {
      server.close();
      if (elsewhere) rmSync(dirname(path), { recursive: true, force: true });
    },
  };
}
