/** Makes the large goals, runs and catalogs that the heavy calls work on. */
import assert from 'node:assert/strict';
import type { StepDefinition } from 'holon-runtime/protocol';
import type { Client } from 'holon-runtime/transport';

export interface Stage {
  readonly call: Client['call'];
  readonly size: number;
  /** A scratch folder. */
  readonly folder: string;
}

export const range = <Item>(length: number, make: (n: number) => Item): Item[] =>
  Array.from({ length }, (_, n) => make(n));
export const MB = 'x'.repeat(1_000_000);

export async function each(
  count: number,
  call: (n: number) => Promise<unknown>,
  atOnce = 200,
): Promise<void> {
  for (let from = 0; from < count; from += atOnce)
    await Promise.all(range(Math.min(atOnce, count - from), (n) => call(from + n)));
}

export function message(n: number): { kind: string; payload: { role: string; text: string } } {
  const words = range(30, (at) => `word${(n * 31 + at * at * 17) % 5000}`);
  return { kind: 'message', payload: { role: 'user', text: `the login test ${words.join(' the ')}` } };
}

export const messages = ({ call, size }: Stage): Promise<void> =>
  each(
    size / 1000,
    (page) =>
      call('session-event/append', { goalId: 'g', events: range(1000, (n) => message(page * 1000 + n)) }),
    1,
  );

export const search = ({ call }: Stage, input: object): Promise<unknown> =>
  call('runtime-tool/call', {
    name: 'recall/search',
    input,
    provider: { supportsToolCalling: true, wireApi: 'bench' },
  });

export const searchedMessages = (stage: Stage): Promise<unknown> =>
  messages(stage).then(() => search(stage, { query: 'login' }));

export async function runs({ call }: Stage, count: number, steps: StepDefinition[]): Promise<void> {
  await call('workflow-definition/create', { id: 'd', name: 'Many', steps });
  await each(count, () => call('workflow-run/create', { definitionId: 'd', goalId: 'g' }));
}

export const externalRuns = (stage: Stage): Promise<void> =>
  runs(stage, stage.size, [{ key: 'work', kind: 'external' }]);
export const deleteGoal = ({ call }: Stage): Promise<unknown> => call('goal/delete', { id: 'g' });
export const rows = (count: number): object => ({
  rows: range(count, (n) => ({ n, text: 'x'.repeat(85), tags: [1, 2] })),
});

export const capabilities = (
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

export async function startWorkflow({ call }: Stage): Promise<void> {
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

/** The definition `d`, with as many external steps as the stage's size. */
export const defineSteps = ({ call, size }: Stage, fields: (n: number) => object): Promise<unknown> =>
  call('workflow-definition/create', {
    id: 'd',
    name: 'Large',
    steps: range(size, (n): StepDefinition => ({ key: `s${n}`, kind: 'external', ...fields(n) })),
  });
