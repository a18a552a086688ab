import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { holon, runtimeWithGoal, scratchFolder } from '#testing';
import { codex, gemini } from './agents.ts';
import { startModel } from './scripted-model.ts';

assert.deepEqual(
  [Object.keys(networkInterfaces()), process.env.HOME],
  [['lo'], undefined],
  'Run these with "npm run test:agents".',
);

async function consoleOf(t, agent) {
  const { call, follow, path } = await runtimeWithGoal(t);
  const model = await startModel();
  t.after(() => model.close());
  const [home, cwd] = [scratchFolder(), scratchFolder()];
  const env = { HOME: home, ...agent.setUp(home, model.url) };
  async function turn(use, ...flags) {
    model.next = use;
    const words = [
      'console',
      '--db',
      path,
      '--goal-id',
      'g',
      '--once',
      'Do it.',
      '--json',
      '--agent',
      agent.command,
      ...flags,
    ];
    const { stdout, stderr } = await holon(words, { cwd, env });
    assert.equal(model.next, undefined, `The model was never asked. ${stdout} ${stderr}`);
    return { ...JSON.parse(stdout), stderr };
  }
  async function asked() {
    for await (const { payload } of follow(
      'session-event/list',
      { goalId: 'g', kinds: ['approval-status'] },
      { signal: AbortSignal.timeout(60_000) },
    ))
      if (payload.status === 'pending') {
        const approval = await call('execution-approval/read', { id: payload.approvalId });
        if (approval.status === 'pending') return approval;
      }
    assert.fail('The agent asked nobody.');
  }
  return { call, cwd, turn, asked };
}

for (const [name, agent] of Object.entries({ Codex: codex, 'Gemini CLI': gemini })) {
  test(`${name}: a dry run writes nothing, and stages what it declined`, async (t) => {
    const { call, cwd, turn } = await consoleOf(t, agent);
    for (const use of [agent.write('notes.txt', 'Hello'), agent.shell('touch notes.txt')]) {
      const { data, stderr } = await turn(use, '--dry-run', '--autonomy', 'unrestricted');
      assert.deepEqual(readdirSync(cwd), []);
      assert(stderr.includes(`its mode "${agent.mode}", in which it asks`), stderr);
      assert.match(JSON.stringify((await call('plan/read', { id: data.planId })).steps), /notes\.txt/);
    }
  });

  test(`${name}: a write waits for a person, and happens only if they approve`, async (t) => {
    const { call, cwd, turn, asked } = await consoleOf(t, agent);
    for (const decision of ['reject', 'approve']) {
      const running = turn(agent.write('notes.txt', 'Hello'));
      const { id, tool } = await asked();
      assert.deepEqual([tool, readdirSync(cwd)], ['agent/edit', []]);
      await call('execution-approval/decide', { id, decision });
      await running;
      assert.equal(existsSync(join(cwd, 'notes.txt')), decision === 'approve');
    }
  });

  test(`${name}: a person sees the end of a long command`, async (t) => {
    const { call, cwd, turn, asked } = await consoleOf(t, agent);
    const running = turn(agent.shell(`echo ${'x'.repeat(2100)}; touch the-end`));
    const { id, input } = await asked();
    await call('execution-approval/decide', { id, decision: 'approve' });
    const { stderr } = await running;
    assert.match(JSON.stringify(input), /x; touch the-end/);
    assert.match(stderr, /x; touch the-end/);
    assert.deepEqual(readdirSync(cwd), ['the-end']);
  });
}

test('Codex: a command that writes without asking fails in a dry run', async (t) => {
  const { cwd, turn } = await consoleOf(t, codex);
  await turn({ name: 'exec_command', args: { cmd: 'echo Hello > notes.txt' } }, '--dry-run');
  assert.deepEqual(readdirSync(cwd), []);
});

test('Codex: selective autonomy lets an edit in the workspace through, and asks about one outside it', async (t) => {
  const { call, cwd, turn, asked } = await consoleOf(t, codex);
  await turn(codex.write('notes.txt', 'Hello'), '--autonomy', 'selective');
  assert.deepEqual(readdirSync(cwd), ['notes.txt']);
  const outside = scratchFolder();
  const running = turn(codex.write(join(outside, 'notes.txt'), 'Hello'), '--autonomy', 'selective');
  await call('execution-approval/decide', { id: (await asked()).id, decision: 'reject' });
  await running;
  assert.deepEqual(readdirSync(outside), []);
});
