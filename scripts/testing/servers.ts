/** What the throw-away servers have in common. */
import { once } from 'node:events';
import { chownSync, mkdtempSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface Place {
  readonly folder: string;
  readonly port: number;
  /** For `spawn`. Neither PostgreSQL nor PgBouncer runs as root. */
  readonly options: {
    readonly cwd: string;
    readonly stdio: 'ignore';
    readonly uid?: number;
    readonly gid?: number;
  };
}

/** A new folder, and a port of loopback that is free. */
export async function placeForServer(name: string): Promise<Place> {
  const folder = mkdtempSync(join(tmpdir(), `holon-${name}-`));
  const user = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return { folder, port, options: { ...user, cwd: folder, stdio: 'ignore' } };
}

export function withPort(url: string, port: number): string {
  return Object.assign(new URL(url), { host: `127.0.0.1:${port}` }).href;
}
