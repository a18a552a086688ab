import {
  type ClientOf,
  type ContractOptions,
  type Dial,
  dropped,
  HolonError,
  type HolonMethods,
  type LocalClientOptions,
  openClient,
  packageFile,
  startProcess,
} from '#protocol';
import { framingOf } from '../framing/framings.ts';
import { type Streams, StreamWire } from '../stream-wire.ts';

/** Enough for a stack trace, and a bound on a child that never stops talking. */
const STDERR_TAIL_LENGTH = 8192;
/** A write may wait ten seconds for the lock, and a server gives itself five after SIGTERM. */
const EXIT_WAIT_MS = 12_000;
const KILL_WAIT_MS = 6000;

export interface SpawnOptions extends LocalClientOptions {
  /** The database. Left out, the child uses `HOLON_DB`, or its default. */
  readonly db?: string;
  /** A program to run in place of this package's `holon transport stdio`. */
  readonly command?: string;
  /** Its arguments, or more arguments for Holon. */
  readonly args?: readonly string[];
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Gets the child's stderr as it comes. The end of it is also in the error if the child dies. */
  readonly onStderr?: (text: string) => void;
  /** That of the server. Default `jsonl`. */
  readonly framing?: 'jsonl' | 'headers';
}

/** Starts a server as a child process and talks to it over stdio. `close` waits for it to exit. */
export function spawnClient<Table = HolonMethods, Of = undefined>(
  options?: SpawnOptions & ContractOptions<Of>,
): Promise<ClientOf<Of, Table>>;
export function spawnClient(options: SpawnOptions & ContractOptions = {}): Promise<unknown> {
  const dial: Dial = (onMessage) =>
    new StreamWire(spawnStreams(options), framingOf(options.framing), onMessage);
  return openClient({ ...options, dial, token: undefined, reconnectMs: undefined });
}

function spawnStreams({
  db,
  command,
  args = [],
  cwd,
  env,
  onStderr,
  contract,
}: SpawnOptions & ContractOptions): Streams {
  const holon = command === undefined ? [packageFile('cli/dist/holon.cjs'), 'transport', 'stdio'] : [];
  const program = command ?? process.execPath;
  const child = startProcess(program, [...holon, ...args, ...(db === undefined ? [] : ['--db', db])], {
    cwd,
    env,
  });
  const timers: NodeJS.Timeout[] = [];
  let gone = false;
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-STDERR_TAIL_LENGTH);
    onStderr?.(text);
  });
  // A grandchild may have inherited the pipes, and would keep them open after the child has gone.
  child.once('exit', () => timers.push(setTimeout(closePipes, 1000)));
  function closePipes(): void {
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
  }

  const closed = new Promise<HolonError>((resolve) => {
    child.on('error', (cause) => {
      const fix = `Check the command, and that it may be run${cwd === undefined ? '' : `, and that ${cwd} exists`}.`;
      resolve(new HolonError('connection_lost', `Cannot start ${program}: ${cause.message}`, { fix, cause }));
    });
    child.once('close', (exitCode, signal) => {
      gone = true;
      timers.forEach(clearTimeout);
      const how = signal ? `was ended by ${signal}` : `exited with code ${exitCode}`;
      const message = `The server ${how}.${stderr && `\n${stderr.trimEnd()}`}`;
      resolve(dropped(message, contract, { details: { exitCode, signal, stderr } }));
    });
  });

  function release(patient: boolean): void {
    if (gone) return;
    const wait = patient ? EXIT_WAIT_MS : 0;
    timers.push(setTimeout(() => child.kill('SIGTERM'), wait));
    timers.push(setTimeout(() => child.kill('SIGKILL'), wait + KILL_WAIT_MS));
  }
  const opened = new Promise((spawned) => child.once('spawn', spawned));
  return { input: child.stdout, output: child.stdin, opened, closed, release };
}
