import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { JsonObject } from '#protocol';
import type { Case, ConnectionSpec } from './case-format.ts';
import { type Embedded, embeddedPeer } from './embedded-peer.ts';
import { expand } from './expand.ts';
import { Failure, show, Transcript } from './failure.ts';
import type { Rules } from './rules.ts';
import { holonArguments, ServerProcess } from './server-process.ts';
import { splitFrames } from './split-frames.ts';
import { type Peer, Wire } from './wire.ts';

export type Subject = Rules & { readonly db?: string } & (
    | { readonly command: readonly string[] }
    | { readonly open: (db: string) => Promise<Embedded> }
  );

/** Everything that one case runs on: a scratch database, and the servers and connections made for it. */
export class Stage {
  readonly transcript = new Transcript();
  /** What `${…}` can refer to. */
  readonly saved: JsonObject = { token: `t${randomBytes(16).toString('hex')}` };
  readonly #case: Case;
  readonly #subject: Subject;
  readonly #folder = mkdtempSync(join(tmpdir(), 'holon-conformance-'));
  readonly #db: string;
  readonly #servers = new Map<string, ServerProcess>();
  readonly #peers = new Map<string, Peer>();
  readonly #sockets: Socket[] = [];
  readonly #embedded: Embedded[] = [];
  #struck = false;

  constructor(testCase: Case, subject: Subject) {
    this.#case = testCase;
    this.#subject = subject;
    this.#db = subject.db ?? join(this.#folder, 'holon.db');
    this.saved.folder = this.#folder;
    const token = this.saved.token as string;
    this.saved.nearly = {
      first: token.slice(0, 1),
      allButLast: token.slice(0, -1),
      allButFirst: token.slice(1),
      upperCase: token.toUpperCase(),
    };
  }

  get rules(): Rules {
    return this.#subject;
  }

  /** Whether another case could go on with it. */
  get isIntact(): boolean {
    return (
      this.servers.every((server) => server.isRunning) &&
      [...this.#peers.values()].every((peer) => !(peer as Wire).hasUnread)
    );
  }

  get servers(): ServerProcess[] {
    return [...this.#servers.values()];
  }

  spec(name: string): ConnectionSpec {
    const spec = this.#case.connections[name] ?? {};
    return expand(
      {
        ...(spec.transport === 'tcp' && { token: '${token}' }),
        framing: this.#subject.contract?.framing,
        ...spec,
      },
      this.saved,
    ) as ConnectionSpec;
  }

  server(connection: string): ServerProcess {
    const name = this.spec(connection).listener ?? connection;
    let server = this.#servers.get(name);
    if (server === undefined) {
      if (this.#struck || !('command' in this.#subject))
        throw new Error('This case can start no server now.');
      const { command, contract } = this.#subject;
      const spec = this.spec(name);
      server = new ServerProcess(
        [...command, ...(contract ? (spec.args ?? []) : holonArguments(this.#db, spec))],
        spec,
        name,
        this.transcript,
      );
      this.#servers.set(name, server);
    }
    return server;
  }

  async peer(name: string): Promise<Peer> {
    let peer = this.#peers.get(name);
    if (peer !== undefined) return peer;
    const spec = this.spec(name);
    peer = await this.#connect(name, spec);
    this.#peers.set(name, peer);
    const { contract } = this.#subject;
    if (spec.initialize === false || (contract && !contract.handshake)) return peer;
    const remote = { clientKind: 'remote', remoteAuth: { kind: 'bearer', token: spec.token?.trim() } };
    const { method, params } = contract?.handshake ?? {
      method: 'runtime/initialize',
      params: spec.token === undefined ? {} : remote,
    };
    const reply = await peer.call(method, params);
    if ('error' in reply) throw new Failure(`The handshake failed: ${show(reply.error)}.`);
    return peer;
  }

  async wire(name: string): Promise<Wire> {
    return (await this.peer(name)) as Wire;
  }

  /** Ends only what this case started. */
  async strike(): Promise<void> {
    this.#struck = true;
    for (const socket of this.#sockets) socket.destroy();
    for (const server of this.servers) server.kill();
    await Promise.all([
      ...this.servers.map((server) => server.exitCode),
      ...this.#embedded.map((one) => one.close()),
    ]);
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 3 });
  }

  async #connect(name: string, spec: ConnectionSpec): Promise<Peer> {
    if ('open' in this.#subject) {
      const embedded = await this.#subject.open(this.#db);
      this.#embedded.push(embedded);
      return embeddedPeer(name, embedded, this.transcript, this.#subject);
    }
    const server = this.server(name);
    if (spec.transport !== 'tcp')
      return new Wire(name, spec, server.child.stdin, server.stdout, this.transcript, this.#subject);
    const socket = connect({ ...(await server.address()), noDelay: true });
    this.#sockets.push(socket);
    await once(socket, 'connect').catch((error: Error) => {
      throw new Failure(`Cannot connect to the listener: ${error.message}.`);
    });
    return new Wire(name, spec, socket, splitFrames(socket, undefined), this.transcript, this.#subject);
  }
}
