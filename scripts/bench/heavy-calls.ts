/** The calls that take or touch much data, for the `freezes` benchmark. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { StepDefinition } from 'holon-runtime/protocol';
import type { Client } from 'holon-runtime/transport';
import { frame } from '../testing/raw-server.ts';

export interface Stage {
  readonly call: Client['call'];
  readonly size: number;
  /** A scratch folder. */
  readonly folder: string;
}

export interface HeavyCall {
  /** `N` stands for the size. */
  readonly name: string;
  /** It is also run at ten times this. */
  readonly usual: number;
  /** On a database that has the goal `g`, before the host starts. */
  readonly seed?: (stage: Stage) => Promise<unknown>;
  run(stage: Stage & { readonly socket: string }): Promise<unknown>;
}

const range = <Item>(length: number, make: (n: number) => Item): Item[] =>
  Array.from({ length }, (_, n) => make(n));
const MB = 'x'.repeat(1_000_000);

async function each(count: number, call: (n: number) => Promise<unknown>, atOnce = 200): Promise<void> {
  for (let from = 0; from < count; from += atOnce)
    await Promise.all(range(Math.min(atOnce, count - from), (n) => call(from + n)));
}

function message(n: number): { kind: string; payload: { role: string; text: string } } {
  const words = range(30, (at) => `word${(n * 31 + at * at * 17) % 5000}`);
  return { kind: 'message', payload: { role: 'user', text: `the login test ${words.join(' the ')}` } };
}

const messages = ({ call, size }: Stage): Promise<void> =>
  each(
    size / 1000,
    (page) =>
      call('session-event/append', { goalId: 'g', events: range(1000, (n) => message(page * 1000 + n)) }),
    1,
  );

const search = ({ call }: Stage, input: object): Promise<unknown> =>
  call('runtime-tool/call', {
    name: 'recall/search',
    input,
    provider: { supportsToolCalling: true, wireApi: 'bench' },
  });

const searchedMessages = (stage: Stage): Promise<unknown> =>
  messages(stage).then(() => search(stage, { query: 'login' }));

async function runs({ call }: Stage, count: number, steps: StepDefinition[]): Promise<void> {
  await call('workflow-definition/create', { id: 'd', name: 'Many', steps });
  await each(count, () => call('workflow-run/create', { definitionId: 'd', goalId: 'g' }));
}

const externalRuns = (stage: Stage): Promise<void> =>
  runs(stage, stage.size, [{ key: 'work', kind: 'external' }]);
const deleteGoal = ({ call }: Stage): Promise<unknown> => call('goal/delete', { id: 'g' });
const rows = (count: number): object => ({
  rows: range(count, (n) => ({ n, text: 'x'.repeat(85), tags: [1, 2] })),
});

const capabilities = (
  prefix: string,
  count: number,
): { key: string; argv: string[]; inputSchema: Record<string, unknown> }[] =>
  range(count, (n) => ({
    key: `${prefix}/${n}`,
    argv: ['true'],
    inputSchema: {
      type: 'object',
      properties: Object.fromEntries(range(8, (at) => [`field${n}-${at}`, { type: 'string', minLength: 1 }])),
    },
  }));

async function startWorkflow({ call }: Stage): Promise<void> {
  await call('workflow-definition/create', {
    id: 'new',
    name: 'New',
    steps: [{ key: 'a', kind: 'capability', capability: 'fs/list' }],
  });
  const { id } = await call('workflow-run/create', { definitionId: 'new' });
  assert.equal(
    (await call('workflow-run/read', { id, waitMs: 30_000 })).status,
    'succeeded',
    'The new workflow never started.',
  );
}

export async function waitingPlanRuns({ call, size }: Stage): Promise<void> {
  await each(size, async (n) => {
    const id = `auto-${n}`;
    await call('goal/create', { id, title: 'Automatic', autoEndToEnd: true });
    await call('plan/create', {
      id,
      goalId: id,
      title: 'Plan',
      steps: [{ key: 'a', title: 'Run', capability: 'process/exec', input: { argv: ['true'] } }],
    });
    await call('run/create', { id, planId: id });
    await call('run/execute', { id });
  });
}

export const heavyCalls: readonly HeavyCall[] = [
  { name: 'Delete a searched goal of N messages', usual: 5000, seed: searchedMessages, run: deleteGoal },
  { name: 'Delete a goal of N messages', usual: 50_000, seed: messages, run: deleteGoal },
  { name: 'Delete a goal of N workflow runs', usual: 2000, seed: externalRuns, run: deleteGoal },
  {
    name: 'Delete a goal of N artifacts of 1 MB',
    usual: 30,
    seed: ({ call, size }) =>
      each(
        size,
        () => call('session-artifact/create', { goalId: 'g', kind: 'log', name: 'Log', text: MB }),
        10,
      ),
    run: deleteGoal,
  },
  {
    name: 'Pause, resume and cancel a goal of N workflow runs',
    usual: 2000,
    seed: externalRuns,
    async run({ call }) {
      for (const status of ['paused', 'active', 'cancelled'] as const)
        await call('goal/set-status', { id: 'g', status });
    },
  },
  {
    name: 'A first search within one goal among N',
    usual: 2000,
    seed: ({ call, size }) =>
      each(size, async (n) => {
        const { id: goalId } = await call('goal/create', { title: `Goal ${n}` });
        await call('session-event/append', { goalId, events: range(10, message) });
      }),
    run: (stage) => search(stage, { query: 'goal', goalId: 'g' }),
  },
  {
    name: 'A first search of N messages',
    usual: 5000,
    seed: messages,
    run: (stage) => search(stage, { query: 'the login' }),
  },
  {
    name: 'Search N messages for one word, 128 times over',
    usual: 5000,
    seed: searchedMessages,
    run: (stage) => search(stage, { query: 'the '.repeat(128) }),
  },
  {
    name: 'Filter N messages by a kind that none has',
    usual: 50_000,
    seed: messages,
    run: ({ call }) => call('session-event/list', { goalId: 'g', kinds: ['error'] }),
  },
  {
    name: 'Analyze N messages',
    usual: 20_000,
    seed: messages,
    run: ({ call }) => call('telemetry/analyze', { goalId: 'g' }),
  },
  {
    name: 'Append N messages in one call',
    usual: 1000,
    run: ({ call, size }) => call('session-event/append', { goalId: 'g', events: range(size, message) }),
  },
  {
    name: 'The inbox, with N approvals of 1 MB',
    usual: 30,
    seed: ({ call, size }) =>
      each(
        size,
        () => call('execution-approval/request', { tool: 'shell', effect: 'irreversible', input: MB }),
        10,
      ),
    async run({ call }) {
      for (const limit of [1, 1000]) await call('inbox/list', { limit });
      await call('execution-approval/list', { limit: 1000 });
    },
  },
  {
    name: 'The inbox and the status, with N gates',
    usual: 5000,
    seed: (stage) =>
      runs(
        stage,
        stage.size / 10,
        range(10, (n) => ({ key: `g${n}`, kind: 'human-gate', prompt: 'Ship it?' })),
      ),
    async run({ call }) {
      for (const limit of [1, 1000]) await call('inbox/list', { limit });
      await call('runtime/status');
    },
  },
  {
    name: 'List decisions and runs, with N steps that were cut off',
    usual: 2000,
    async seed(stage) {
      await externalRuns(stage);
      await each(stage.size, () => stage.call('workflow-run/claim-step', { workerId: 'gone', leaseMs: 1 }));
    },
    async run({ call }) {
      await call('resume-decision/list', { limit: 1000 });
      await call('workflow-run/list', { status: 'failed' });
    },
  },
  {
    name: 'N steps that each take a row of a 1.7 MB input',
    usual: 100,
    async run({ call, size }) {
      const steps = range(
        size,
        (n): StepDefinition => ({ key: `s${n}`, kind: 'external', input: { $from: `/input/rows/${n}` } }),
      );
      await call('workflow-definition/create', { id: 'd', name: 'Rows', steps });
      await call('workflow-run/create', { definitionId: 'd', input: rows(14_000) });
      await each(size, async () => assert((await call('workflow-run/claim-step', { workerId: 'w' })).claim));
    },
  },
  {
    name: 'N approval steps that take a 1.7 MB input whole, cancelled',
    usual: 100,
    async run({ call, size }) {
      const steps = range(
        size,
        (n): StepDefinition => ({
          key: `s${n}`,
          kind: 'external',
          requiresApproval: true,
          input: { $from: '/input' },
        }),
      );
      await call('workflow-definition/create', { id: 'd', name: 'Whole', steps });
      await call('workflow-run/create', { id: 'r', definitionId: 'd', input: rows(14_000) });
      await call('execution-approval/list', { limit: 1000 });
      await call('workflow-run/cancel', { id: 'r' });
    },
  },
  {
    name: 'Define and start N steps that each depend on 100',
    usual: 100,
    async run({ call, size }) {
      const steps = range(
        size,
        (n): StepDefinition => ({
          key: `s${n}`,
          kind: 'external',
          dependsOn: range(Math.min(n, 100), (back) => `s${n - back - 1}`),
          input: n > 0 ? { $from: '/steps/s0/output' } : null,
        }),
      );
      await call('workflow-definition/create', { id: 'd', name: 'Dense', steps });
      await call('workflow-run/create', { definitionId: 'd' });
    },
  },
  {
    name: 'Start a workflow beside N automatic runs that wait',
    usual: 500,
    seed: waitingPlanRuns,
    run: (stage) => sleep(500).then(() => startWorkflow(stage)),
  },
  {
    name: 'Start a workflow beside N that lack their capability',
    usual: 500,
    seed: (stage) => runs(stage, stage.size, [{ key: 'a', kind: 'capability', capability: 'acme/missing' }]),
    run: (stage) => sleep(500).then(() => startWorkflow(stage)),
  },
  {
    name: 'Check N steps against a pattern that backtracks',
    usual: 20,
    async run({ call, size }) {
      const inputSchema = {
        type: 'object',
        properties: { text: { type: 'string', pattern: '^(\\w+\\s?)*$' } },
      };
      await call('skill-definition/create', {
        id: 's',
        name: 'Words',
        capabilities: [{ key: 'words', argv: ['true'], inputSchema }],
      });
      await call('capability-binding/create', { capability: 'words', skillDefinitionId: 's' });
      const steps = range(size, (n) => ({
        key: `s${n}`,
        title: 'Step',
        capability: 'words',
        input: { text: `${'a'.repeat(30)}!` },
      }));
      await call('plan/create', { id: 'p', goalId: 'g', title: 'Plan', steps });
      await call('run/create', { id: 'r', planId: 'p' });
      assert(
        (await call('run/check-eligibility', { id: 'r' })).reasons.some(
          ({ kind }) => kind === 'invalid-input',
        ),
      );
    },
  },
  {
    name: 'Create a skill with N schemas',
    usual: 20,
    run: ({ call, size }) =>
      call('skill-definition/create', { name: 'Tools', capabilities: capabilities('tool', size) }),
  },
  {
    name: 'The catalog, with N capabilities',
    usual: 2000,
    seed: ({ call, size }) =>
      each(size / 20, (n) =>
        call('skill-definition/create', { name: 'Tools', capabilities: capabilities(`tool${n}`, 20) }),
      ),
    run: ({ call }) => call('capability-catalog/list', { limit: 1000 }),
  },
  {
    name: 'Register a folder of N skills',
    usual: 500,
    async seed({ size, folder }) {
      for (let n = 0; n < size; n++) {
        mkdirSync(join(folder, `skills/${n}`), { recursive: true });
        writeFileSync(
          join(folder, `skills/${n}/SKILL.md`),
          `---\nname: s${n}\ndescription: One.\n---\n${MB.slice(0, 5000)}`,
        );
      }
    },
    run: ({ call, folder }) =>
      call('skill-source/register', { kind: 'directory', location: join(folder, 'skills'), discover: true }),
  },
  {
    name: 'Store a 6 MB artifact, and read it N times in one batch',
    usual: 100,
    async run({ call, size, socket }) {
      await call('session-artifact/create', {
        id: 'a',
        goalId: 'g',
        kind: 'log',
        name: 'Log',
        text: MB.repeat(6),
      });
      const peer = connect(socket);
      peer.write(frame(0, 'runtime/initialize'));
      await once(peer, 'data');
      peer.write(`[${range(size, (id) => frame(id, 'session-artifact/read', { id: 'a' }).trim()).join()}]\n`);
      const [reply] = await once(createInterface(peer), 'line');
      peer.destroy();
      assert.equal(JSON.parse(reply).length, size);
    },
  },
];
