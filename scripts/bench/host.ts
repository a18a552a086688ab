import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, connectClient } from 'holon-runtime/transport';
import { markdownTable } from '#contract-tools';
import { HOLON, peakMegabytes } from '../testing/processes.ts';
import { frame } from '../testing/raw-server.ts';
import { type Findings, percentile, type Settings, type Target } from './samples.ts';

const TOKEN = 'bench';
const SOAK_MINUTES = 10;

interface Hosted {
  readonly pid: number;
  readonly call: Client['call'];
  /** Connects as a reader, and returns once it is authenticated. */
  readonly reader: () => Promise<Socket>;
}

async function withHost(
  folder: string,
  measure: (host: Hosted) => Promise<Omit<Target, 'bound'>[]>,
): Promise<Findings> {
  const args = [
    HOLON,
    'serve',
    '--db',
    join(folder, 'host.db'),
    '--json',
    '--port',
    '0',
    '--tcp',
    '127.0.0.1:0',
    '--remote-token-env',
    'TOKEN',
  ];
  const child = spawn(process.execPath, args, {
    env: { ...process.env, TOKEN },
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: 30 * 60_000,
  });
  const { socket, tcp, pid } = JSON.parse(String((await once(child.stdout, 'data'))[0])).data;
  const local = await connectClient({ url: `unix://${socket}` });
  const sockets: Socket[] = [];
  async function reader(): Promise<Socket> {
    const peer = connect({ port: Number(tcp.split(':')[1]), host: '127.0.0.1', noDelay: true }).setEncoding(
      'utf8',
    );
    sockets.push(peer.on('error', () => {}));
    peer.write(
      frame(0, 'runtime/initialize', { clientKind: 'remote', remoteAuth: { kind: 'bearer', token: TOKEN } }),
    );
    assert.match(String((await once(peer, 'data'))[0]), /"result"/);
    return peer;
  }
  try {
    await local.call('workflow-definition/create', {
      id: 'timer',
      name: 'Timer',
      steps: [{ key: 't', kind: 'wait-timer', durationMs: 30 }],
      operationId: 'timer',
    });
    const targets = (await measure({ pid, call: local.call, reader })).map((target) => ({
      ...target,
      bound: 'at most' as const,
    }));
    return {
      table: markdownTable(
        ['Host', 'Measured'],
        targets.map(({ name, measured }) => [name, measured.toFixed(1)]),
      ),
      targets,
    };
  } finally {
    for (const peer of sockets) peer.destroy();
    await local.close();
    child.kill();
    await once(child, 'exit');
  }
}

/** Each follows the goal by cursor. The function that is returned appends an event, and gives each one's delay. */
async function followed({ call, reader }: Hosted, count: number): Promise<() => Promise<number[]>> {
  const { id: goalId } = await call('goal/create', { title: 'Followed' });
  let arrived = (): void => {};
  const ask = (peer: Socket, afterSeq: number): boolean =>
    peer.write(frame(1, 'session-event/list', { goalId, afterSeq, waitMs: 60_000 }));
  for (const peer of await Promise.all(Array.from({ length: count }, reader))) {
    peer.on('data', (line: string) => {
      const { items, lastSeq } = JSON.parse(line).result;
      if (items.length > 0) arrived();
      ask(peer, lastSeq);
    });
    ask(peer, 0);
  }
  return async () => {
    await sleep(250);
    const delays: number[] = [];
    const sent = performance.now();
    const all = new Promise<void>((resolve) => {
      arrived = () => {
        if (delays.push(performance.now() - sent) === count) resolve();
      };
    });
    await Promise.all([
      all,
      call('session-event/append', {
        goalId,
        events: [{ kind: 'message', payload: { role: 'assistant', text: 'Hello' } }],
      }),
    ]);
    return delays;
  };
}

async function timerLateness({ call }: Hosted): Promise<number> {
  const { id, steps } = await call('workflow-run/create', { definitionId: 'timer' });
  const { endedAt } = await call('workflow-run/read', { id, waitMs: 10_000 });
  return Date.parse(endedAt as string) - Date.parse(steps[0]?.dueAt as string);
}

/** These read `/proc`, so they are measured on Linux only. */
function cpuMs(pid: number): number {
  return process.platform === 'linux'
    ? Number(readFileSync(`/proc/${pid}/schedstat`, 'utf8').split(' ')[0]) / 1e6
    : Number.NaN;
}

function residentMegabytes(pid: number): number {
  return process.platform === 'linux'
    ? Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024
    : Number.NaN;
}

async function times<Value>(count: number, work: () => Promise<Value>): Promise<Value[]> {
  const values: Value[] = [];
  while (values.length < count) values.push(await work());
  return values;
}

export function host({ folder, rounds }: Settings): Promise<Findings> {
  return withHost(folder, async (hosted) => {
    await sleep(2000);
    const before = cpuMs(hosted.pid);
    await sleep(10_000);
    const idle = (cpuMs(hosted.pid) - before) / 100;
    const lateness = await times(20 * rounds, () => timerLateness(hosted));
    const append = await followed(hosted, 1000);
    await times(5, append);
    const alone = (await times(6 * rounds, append)).flat();

    const { id } = await hosted.call('goal/create', { title: 'x'.repeat(500_000) });
    (await hosted.reader()).pause().write(frame(1, 'goal/read', { id }).repeat(5000));
    const beside = (await times(6 * rounds, append)).flat();
    return [
      { name: '1,000 followers get an event, p99 in ms', measured: percentile(alone, 99), limit: 100 },
      { name: 'The same beside a stalled reader', measured: percentile(beside, 99), limit: 100 },
      { name: 'Peak memory of the host, MB', measured: peakMegabytes(hosted.pid) ?? Number.NaN, limit: 250 },
      { name: 'A timer fires after it is due, p99 in ms', measured: percentile(lateness, 99), limit: 100 },
      { name: 'Idle CPU of the main thread, %', measured: idle, limit: 1 },
    ];
  });
}

/** 100 followers, an event and a timer about three times a second, and a reader that comes and goes each time. */
export function soak({ folder }: Settings): Promise<Findings> {
  return withHost(folder, async (hosted) => {
    const append = await followed(hosted, 100);
    const sizes: number[] = [];
    for (
      const end = performance.now() + SOAK_MINUTES * 60_000;
      performance.now() < end;
      sizes.push(residentMegabytes(hosted.pid))
    )
      await Promise.all([append(), timerLateness(hosted), hosted.reader().then((peer) => peer.end())]);
    const during = (minute: number): number =>
      percentile(
        sizes.slice(((minute - 1) * sizes.length) / SOAK_MINUTES, (minute * sizes.length) / SOAK_MINUTES),
        50,
      );
    return [
      { name: 'Memory in the third minute of a soak, MB', measured: during(3), limit: 250 },
      {
        name: 'Growth from then to the tenth, %',
        measured: 100 * (during(SOAK_MINUTES) / during(3) - 1),
        limit: 10,
      },
    ];
  });
}
