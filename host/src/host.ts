import type { Runtime } from 'holon-runtime/runtime-core';
import { type Counters, holonProtocol, invalidParam } from '#protocol';
import { publishHostUrl, runScheduler } from '#runtime-core';
import { Connections } from './connections.ts';
import { listenLocally } from './local-socket.ts';
import { Operator } from './operator.ts';
import { RemoteListener, type RemoteOptions } from './remote-listener.ts';
import { type HostInfo, StateFolder } from './state-folder.ts';
import { Web } from './web.ts';

export interface HostOptions {
  readonly stateDir: string;
  /** Nothing for no HTTP at all. */
  readonly port: number | undefined;
  readonly publicUrl?: string;
  readonly remote?: RemoteOptions;
  /** With `false`, it only listens. */
  readonly schedules?: boolean;
  readonly onError: (cause: unknown) => void;
}

export interface Host {
  readonly info: HostInfo;
  readonly signInUrl: string | null;
  readonly remote: RemoteListener | undefined;
  /** Leaves the runtime open. */
  close(): Promise<Counters>;
}

/** Either everything is listening, or nothing is and the lock is free again. */
export async function startHost(runtime: Runtime, options: HostOptions): Promise<Host> {
  const { port, onError } = options;
  if (port !== undefined && !(Number.isInteger(port) && port >= 0 && port <= 65_535))
    throw invalidParam('/port', 'must be a whole number up to 65535');
  const publicUrl = options.publicUrl === undefined ? undefined : webAddress(options.publicUrl);
  const connections = new Connections(onError);
  const remote = options.remote && new RemoteListener(options.remote, runtime, connections);
  const folder = new StateFolder(options.stateDir);
  const unlock = await folder.lock();
  const listeners: { close(): void }[] = [];
  const stopping = new AbortController();
  let scheduling: Promise<void> | undefined;

  async function close(): Promise<Counters> {
    stopping.abort();
    for (const listener of listeners.splice(0)) listener.close();
    await Promise.all([connections.close(), scheduling]);
    unlock();
    return connections.counters;
  }

  try {
    await runtime.call('runtime/initialize');
    const startedAt = new Date().toISOString();
    const operator = new Operator(folder);
    const local = await listenLocally(folder.file('host.sock'), runtime, connections, onError);
    listeners.push(local);
    const tcp = (await remote?.listen(onError)) ?? null;
    if (remote) listeners.push(remote);
    let web: string | null = null;
    if (port !== undefined) {
      const server = new Web({ runtime, operator, connections, startedAt, publicUrl, onError });
      web = await server.listen(port);
      listeners.push(server);
      await publishHostUrl(runtime, publicUrl?.href.replace(/\/$/, '') ?? web);
    }
    const info = {
      pid: process.pid,
      database: runtime.path,
      startedAt,
      version: holonProtocol.version,
      socket: local.path,
      tcp,
      web,
    };
    folder.write('host.json', JSON.stringify(info));
    if (options.schedules !== false) scheduling = runScheduler(runtime, { signal: stopping.signal, onError });
    return { info, signInUrl: web && operator.signInUrl({ web, startedAt }), remote, close };
  } catch (error) {
    await close();
    throw error;
  }
}

function webAddress(text: string): URL {
  if (/^https?:\/\/[^?#@]+$/.test(text) && URL.canParse(text)) return new URL(text);
  throw invalidParam(
    '/publicUrl',
    'must be an http or https URL',
    'Write it like https://hooks.example.com.',
  );
}
