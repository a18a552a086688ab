import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { StepDefinition } from 'holon-runtime/protocol';
import { Runtime } from 'holon-runtime/runtime-core';
import { packageFile } from '#protocol';
import { Running, scratchDb, scriptArgs, until } from '#testing';
import { listed, seeded, tallied } from './tools.ts';

const steps = (
  [
    { key: 'prepare', kind: 'external', idempotent: true },
    { key: 'charge', kind: 'external', dependsOn: ['prepare'] },
    { key: 'record', kind: 'capability', capability: 'record', dependsOn: ['prepare'] },
    { key: 'ship', kind: 'external', dependsOn: ['charge', 'record'] },
  ] satisfies StepDefinition[]
).map((step) => ({ ...step, input: { run: { $from: '/input' }, step: step.key } }));

/** Kills workers, their servers and an executor at random, and holds each side effect against the runs' logs. */
export async function workflows(count: number, db = scratchDb()): Promise<string> {
  const ledger = `${scratchDb()}.ledger`;
  const runtime = await Runtime.open(db, { config: false });
  await runtime.call('runtime/initialize');
  await runtime.call('workflow-definition/create', { id: 'd', name: 'Order', steps });
  const ids = Array.from({ length: count }, (_, n) => `run-${n}`);
  await Promise.all(
    ids.map((id) => runtime.call('workflow-run/create', { id, definitionId: 'd', input: id })),
  );

  const random = seeded(count);
  const kills = { worker: 0, server: 0, executor: 0 };
  const reruns = new Map<string, number>();
  const deadline = performance.now() + 240_000;
  let settled = false;

  async function keepKilling(role: 'worker' | 'executor'): Promise<void> {
    while (!settled) {
      const running = new Running(
        process.execPath,
        [...scriptArgs('scripts/faults/workflow-process.ts'), role, db, ledger],
        {
          cwd: packageFile('.'),
        },
      );
      await until(
        () => running.stdout.includes('\n') || assert.equal(running.child.exitCode, null, running.stderr),
      );
      await sleep(300 + random(900));
      const victim = role === 'worker' && random(2) === 0 ? 'server' : role;
      kills[victim]++;
      if (victim === 'server') process.kill(Number.parseInt(running.stdout, 10), 'SIGKILL');
      // A worker without its server lives on for a moment, as it would in earnest.
      await sleep(victim === 'server' ? 100 : 0);
      running.child.kill('SIGKILL');
      await running.finished;
    }
  }

  async function decideSome(): Promise<void> {
    const leftOpen = new Set<string>();
    for (; !settled; await sleep(250)) {
      assert(performance.now() < deadline, 'The runs did not settle.');
      for (const { id, workflowRunId, stepKey } of (
        await runtime.call('resume-decision/list', { limit: 1000 })
      ).items) {
        const decision = (['rerun', 'rerun', 'skip', 'abort', undefined] as const)[random(5)];
        if (decision === undefined || leftOpen.has(id)) leftOpen.add(id);
        // A holder that was only slow may have reported meanwhile.
        else if (
          (await runtime.call('resume-decision/decide', { id, decision }).catch(() => {}))?.decision ===
          'rerun'
        )
          reruns.set(`${workflowRunId} ${stepKey}`, (reruns.get(`${workflowRunId} ${stepKey}`) ?? 0) + 1);
      }
      settled = (await runtime.call('workflow-run/list', { status: 'running', limit: 1 })).items.length === 0;
    }
  }
  const all = [keepKilling('worker'), keepKilling('worker'), keepKilling('executor'), decideSome()];
  await Promise.all(all).finally(() => (settled = true));

  const effects = tallied(readFileSync(ledger, 'utf8').trimEnd().split('\n'));
  const endings: Record<string, number> = {};
  for (const id of ids) {
    const run = await runtime.call('workflow-run/read', { id });
    endings[run.status] = (endings[run.status] ?? 0) + 1;
    assert(
      run.endedAt !== null || run.steps.some(({ status }) => status === 'needs-decision'),
      `${id} is stuck.`,
    );
    const { items } = await runtime.call('workflow-run/events', { id, limit: 1000 });
    for (const { key, status, attempts } of run.steps) {
      const [step, times = 0] = [`${id} ${key}`, effects.get(`${id} ${key}`)];
      const told = items.filter(({ stepKey }) => stepKey === key).map(({ payload }) => payload);
      assert(times <= attempts, `${step} ran without a claim.`);
      assert.equal(told.filter(({ cause }) => cause === 'claimed').length, attempts);
      assert(
        !told.slice(0, -1).some((change) => change.status === 'succeeded'),
        `${step} went on after it had finished.`,
      );
      assert(status !== 'succeeded' || times > 0, `${step} succeeded without running.`);
      assert(key === 'prepare' || times <= 1 + (reruns.get(step) ?? 0), `${step} was repeated in silence.`);
    }
  }
  await runtime.close();

  return `${count} workflow runs (${listed(Object.entries(endings))}); kills: ${listed(Object.entries(kills))}; ${reruns.size} steps rerun by decision, none in silence`;
}
