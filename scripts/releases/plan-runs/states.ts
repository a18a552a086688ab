/** Plan runs in every state that 0.1.0 could leave one in, and how each is then taken to its end. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Run } from 'holon-runtime/protocol';
import { type Client, spawnClient } from 'holon-runtime/transport';
import { folderWith, until } from '#testing';

type Call = Client['call'];

/** Each start of a step adds its name to the file of effects. */
const command = `["sh", "-c", 'echo "$0" >> "$HOME/effects"; test "$0" != failed && exec sleep "$HANG"', "\${name}"]`;
const config = `
[capabilities."acme/pay"]
command = ${command}
dryRunArgs = ["--dry-run"]
[capabilities."acme/sync"]
command = ${command}
idempotent = true
`;

/** A scratch HOME, and servers of one binary on one database. */
export class Machine {
  readonly home = folderWith({ '.holon/config.toml': config, effects: '' });
  readonly #args: string[];

  constructor(binary: string, db: string) {
    this.#args = [binary, 'transport', 'stdio', '--db', db];
  }

  get effects(): string[] {
    return readFileSync(join(this.home, 'effects'), 'utf8').split('\n').filter(Boolean);
  }

  /** The server writes its process id to `pid` in the home. */
  start(hangSeconds = 0): Promise<Client> {
    const env = { PATH: process.env.PATH, HOME: this.home, HANG: String(hangSeconds) };
    const args = ['-c', 'echo $$ > "$HOME/pid"; exec "$@"', 'sh', process.execPath, ...this.#args];
    return spawnClient({ command: 'sh', args, env, cwd: this.home });
  }
}

const approve = (call: Call, { waitingFor }: Run): Promise<unknown> =>
  call('execution-approval/decide', { id: waitingFor[0]?.approvalId as string, decision: 'approve' });

export async function leaveStates(machine: Machine): Promise<void> {
  const client = await machine.start();
  const { call } = client;
  await call('workspace/create', { id: 'root', name: 'Root', root: '/' });

  /** A step that is done already, the one that the state is about, and one after it. */
  async function queue(id: string, capability?: string): Promise<string> {
    await call('goal/create', { id, title: id, workspaceId: 'root', autoEndToEnd: true });
    const steps = [
      { key: 'before', title: 'Before' },
      { key: 'main', title: 'Main', capability, input: { name: id }, dependsOn: ['before'] },
      {
        key: 'after',
        title: 'After',
        capability: 'acme/pay',
        input: { name: `${id}-after` },
        dependsOn: ['main'],
      },
    ];
    const plan = await call('plan/create', { id, goalId: id, title: id, steps });
    await call('plan-step/set-status', { id: plan.steps[0]?.id as string, status: 'skipped' });
    await call('run/create', { id, planId: id });
    return plan.steps[1]?.id as string;
  }
  const execute = (id: string): Promise<Run> => call('run/execute', { id });
  async function approved(id: string, capability = 'acme/pay'): Promise<string> {
    const stepId = await queue(id, capability);
    await approve(call, await execute(id));
    return stepId;
  }

  await queue('queued', 'acme/pay');
  await queue('asking', 'acme/pay').then(() => execute('asking'));
  await queue('rehearsed', 'acme/pay').then(() => call('run/execute-safe', { id: 'rehearsed' }));
  await queue('manual').then(() => execute('manual'));
  await call('plan-step/set-status', { id: await queue('manual-running'), status: 'running' });
  await approved('approved');
  await approved('halfway').then(() => execute('halfway'));
  await approved('failed').then(() => execute('failed'));
  await approved('cancelled').then(() => call('run/cancel', { id: 'cancelled' }));
  await approved('succeeded').then(async () => approve(call, await execute('succeeded')));
  await execute('succeeded');

  const slow = await machine.start(10);
  async function hang(
    id: string,
    capability?: string,
    signal?: AbortSignal,
  ): Promise<{ ended: Promise<unknown> }> {
    await approved(id, capability);
    const ended = slow.call('run/execute', { id }, { signal }).catch(() => {});
    await until(() => machine.effects.includes(id));
    return { ended };
  }
  for (const id of ['interrupted', 'asking-again', 'skipped']) {
    const cancel = new AbortController();
    const { ended } = await hang(id, 'acme/pay', cancel.signal);
    cancel.abort();
    await ended;
    if (id === 'interrupted') continue;
    const [open] = (await call('resume-decision/list', { goalId: id })).items;
    await call('resume-decision/decide', {
      id: open?.id as string,
      decision: id === 'skipped' ? 'skip' : 'rerun',
    });
    await execute(id);
  }
  for (const id of ['killed-rerun', 'killed-skip', 'killed-abort', 'killed-reported', 'killed-replaced'])
    await hang(id);
  await hang('killed-idempotent', 'acme/sync');
  process.kill(Number(readFileSync(join(machine.home, 'pid'), 'utf8')), 'SIGKILL');
  await slow.close();
  await call('run/cancel', { id: 'killed-replaced' });
  await call('run/create', { id: 'replacement', planId: 'killed-replaced' });
  await client.close();
}

/** Everything that can be read of the runs, ids and times included. */
export async function readAll(call: Call): Promise<unknown> {
  const { queued, active, pending } = await call('runtime/status');
  const runs = [];
  for (const { id } of (await call('run/list')).items)
    runs.push([
      await call('run/read', { id }),
      await call('run-event/list', { runId: id }),
      await call('evidence/list', { runId: id }),
    ]);
  const lists = [
    'resume-decision/list',
    'execution-approval/list',
    'workflow-run/list',
    'inbox/list',
  ] as const;
  return { queued, active, pending, runs, lists: await Promise.all(lists.map((list) => call(list))) };
}

/** Decides and approves whatever each run waits for, by the ids that it gives. Returns what happened, without new ids. */
export async function finishAll(machine: Machine): Promise<unknown> {
  const client = await machine.start();
  const { call } = client;
  const stories: Record<string, unknown[]> = {};
  const kindOf = ({ kind, details }: { kind: string; details?: object }): unknown => [kind, details];
  const earlierApprovals = new Set((await call('execution-approval/list')).items.map(({ id }) => id));
  for (const { id, goalId, endedAt } of (await call('run/list')).items) {
    const story: unknown[] = (stories[id] = []);
    for (let open = endedAt === null; open; ) {
      const run = await call('run/execute', { id });
      const [first] = run.waitingFor;
      const stepId = run.steps.find(({ key }) => key === first?.stepKey)?.id as string;
      story.push([
        run.status,
        first?.kind,
        earlierApprovals.has(first?.approvalId ?? '') && first?.approvalId,
        run.error,
      ]);
      if (first?.kind === 'approval') await approve(call, run);
      else if (first?.kind === 'manual-step' || (first && id === 'killed-reported'))
        await call('plan-step/set-status', { id: stepId, status: 'succeeded' });
      else if (first) {
        const [cutOff] = (await call('resume-decision/list', { goalId })).items;
        const decision = id === 'killed-skip' ? 'skip' : id === 'killed-abort' ? 'abort' : 'rerun';
        const decide = (): Promise<unknown> =>
          call('resume-decision/decide', { id: cutOff?.id as string, decision });
        story.push(first.message, await decide(), await decide().catch(kindOf));
      }
      open = first !== undefined;
    }
    story.push(
      (await call('run-event/list', { runId: id })).items.map(({ kind, payload }) => [kind, payload.status]),
    );
  }
  const inbox = await call('inbox/list');
  await client.close();
  return JSON.parse(JSON.stringify({ stories, inbox, effects: machine.effects }));
}
