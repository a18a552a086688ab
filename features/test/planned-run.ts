import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '#testing';

export const loose = { autonomy: 'unrestricted' };
export const node = (source, more) => ['process/exec', { argv: [process.execPath, '-e', source], ...more }];

/** Queues a run of these steps, in a workspace of its own, and returns how to look at it. */
export async function planned({ call }, ...steps) {
  const root = scratchFolder();
  const { id: workspaceId } = await call('workspace/create', { name: root, root });
  const { id: goalId } = await call('goal/create', { title: 'Work', workspaceId, autoEndToEnd: true });
  const { id: planId } = await call('plan/create', {
    goalId,
    title: 'Plan',
    steps: steps.map(([capability, input], n) => ({ key: `s${n}`, title: 'Step', capability, input })),
  });
  const run = await call('run/create', { planId });
  const starts = () =>
    existsSync(join(root, 'started'))
      ? readFileSync(join(root, 'started'), 'utf8').split('\n').filter(Boolean)
      : [];
  const evidence = async () => (await call('evidence/list', { runId: run.id })).items;
  return {
    root,
    goalId,
    id: run.id,
    planId,
    stepId: run.steps[0].id,
    starts,
    evidence,
    execute: (options) => call('run/execute', { id: run.id }, options),
  };
}
