import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Runtime } from 'holon-runtime/runtime-core';
import { packageFile } from '#protocol';
import { HOLON, Running, scratchDb, scriptArgs, until } from '#testing';
import { listed, seeded, tallied } from './tools.ts';

/** Workers in both languages share the same runs, and are killed or frozen at random. Each effect is held against the decisions. */
export async function functions(count: number, db = scratchDb()): Promise<string> {
  const ledger = `${scratchDb()}.ledger`;
  const runtime = await Runtime.open(db, { config: false });
  const { call } = runtime;
  await call('runtime/initialize');
  const ids = Array.from({ length: count }, (_, n) => `run-${n}`);
  await Promise.all(
    ids.map((id, n) => call('workflow-run/create', { id, function: 'order', input: n % 4 === 0 })),
  );

  const workers = {
    TypeScript: [process.execPath, ...scriptArgs('scripts/faults/function-worker.ts'), db, ledger],
    Python: ['python3', 'scripts/faults/function_worker.py', db, ledger, process.execPath, HOLON],
  };
  const random = seeded(count);
  const harms: string[] = [];
  const reruns: string[] = [];
  const deadline = performance.now() + 400_000;
  let settled = false;

  async function keepHarming(language: keyof typeof workers): Promise<void> {
    const [program = '', ...args] = workers[language];
    while (!settled) {
      const running = new Running(program, args, {
        cwd: packageFile('.'),
        env: { PYTHONPATH: 'python/src' },
      });
      await until(
        () => running.stdout.includes('\n') || assert.equal(running.child.exitCode, null, running.stderr),
      );
      await sleep(200 + random(600));
      // Only Python's, whose server goes on: a frozen embedded runtime would keep the write lock.
      if (language === 'Python' && random(2) === 0) {
        harms.push('freezes past the lease');
        running.child.kill('SIGSTOP');
        await sleep(900);
        running.child.kill('SIGCONT');
        await sleep(200);
      }
      assert.equal(running.child.exitCode, null, running.stderr);
      harms.push(`kills of ${language}`);
      running.child.kill('SIGKILL');
      await running.finished;
    }
  }

  async function decideAll(): Promise<void> {
    for (let open = ids; open.length > 0; await sleep(250)) {
      assert(performance.now() < deadline, `These did not settle: ${open.join(', ')}`);
      for (const { id, workflowRunId, stepKey } of (await call('resume-decision/list', { limit: 1000 }))
        .items) {
        // A holder that was only slow may have reported meanwhile.
        const decided = await call('resume-decision/decide', {
          id,
          decision: random(3) === 0 ? 'skip' : 'rerun',
        }).catch(() => {});
        if (decided?.decision === 'rerun') reruns.push(`${workflowRunId}/${stepKey}`);
      }
      const runs = await Promise.all(open.map((id) => call('workflow-run/read', { id, stepLimit: 0 })));
      open = runs.filter(({ endedAt, undo }) => endedAt === null || undo === 'pending').map(({ id }) => id);
    }
    settled = true;
  }
  await Promise.all([keepHarming('TypeScript'), keepHarming('Python'), decideAll()]).finally(
    () => (settled = true),
  );

  const [effects, allowed] = [tallied(readFileSync(ledger, 'utf8').trimEnd().split('\n')), tallied(reruns)];
  async function check(id: string, keys: (statusOf: (key: string) => unknown) => string[]): Promise<void> {
    const { steps } = await call('workflow-run/read', { id });
    assert.deepEqual(
      steps.map(({ key }) => key).sort(),
      keys((wanted) => steps.find(({ key }) => key === wanted)?.status).sort(),
      id,
    );
    for (const { key, kind, status, childId } of steps) {
      const [step, times = 0] = [`${id}/${key}`, effects.get(`${id}/${key}`)];
      effects.delete(step);
      assert(status === 'succeeded' || status === 'skipped', `${step} is ${status}.`);
      assert(kind !== 'code' || status === 'skipped' || times > 0, `${step} succeeded without running.`);
      assert(key === 'prepare' || times <= 1 + (allowed.get(step) ?? 0), `${step} was repeated in silence.`);
      if (childId) await check(childId, () => ['pack']);
    }
  }
  for (const [n, id] of ids.entries())
    await check(id, (statusOf) => [
      'prepare',
      'charge',
      'parcel',
      'pause',
      ...(n % 4 > 0 ? ['ship'] : statusOf('charge') === 'succeeded' ? ['charge#undo'] : []),
    ]);
  assert.deepEqual([...effects.keys()], [], 'These effects belong to no step.');
  await runtime.close();
  return `${count} runs of a function, a quarter of them undone; ${listed(tallied(harms))}; ${reruns.length} steps rerun by decision, none in silence`;
}
