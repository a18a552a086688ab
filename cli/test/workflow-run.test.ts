import assert from 'node:assert/strict';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { HOLON, holon, Running, scratchFolder, until } from '#testing';

const LIBRARY = pathToFileURL(resolve('workflows/dist/index.js')).href;
const moduleOf = (code) => `import { workflow } from '${LIBRARY}';\n${code}`;
const graphOf = (...steps) => JSON.stringify({ name: 'Job', steps });
const node = (key, code, more = {}) => ({
  key,
  kind: 'capability',
  capability: 'process/exec',
  input: { argv: [process.execPath, '-e', code] },
  ...more,
});

function project(files) {
  const cwd = scratchFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), String(text));
  const say = (...words) => holon(words, { cwd });
  return {
    cwd,
    say,
    run: (...words) => say('workflow', 'run', ...words),
    start: (...words) => new Running(process.execPath, [HOLON, 'workflow', ...words], { cwd }),
    data: async (...words) => JSON.parse((await say(...words, '--json')).stdout).data,
    text: (name) => readFileSync(join(cwd, name), 'utf8'),
  };
}

test('a graph runs to its end from nothing, timers included, and the same id repeats no step', async () => {
  const append = (letter) => `require('fs').appendFileSync('log', '${letter}')`;
  const { run, text } = project({
    'job.json': graphOf(
      node('a', append('a')),
      { key: 'nap', kind: 'wait-timer', durationMs: 100, dependsOn: ['a'] },
      node('b', append('b'), { dependsOn: ['nap'] }),
    ),
  });
  for (let n = 0; n < 2; n++)
    assert.equal((await run('job.json', '--id', 'j', '--autonomy', 'allow-all')).code, 0);
  assert.equal(text('log'), 'ab');
});

test('a failure exits with 1 and shows its stderr, and --exit-status says the same', async () => {
  const { run, say } = project({
    'job.json': graphOf(node('build', `console.error('no such target'); process.exit(2)`)),
  });
  const { code, stderr } = await run('job.json', '--id', 'j', '--autonomy', 'allow-all');
  assert.equal(code, 1);
  assert.match(stderr, /error:.*build.*Its stderr:\nno such target/s);
  for (const verb of [['wait'], ['execute-ready'], ['events', '--follow']])
    assert.equal((await say('workflow-run', ...verb, 'j', '--exit-status')).code, 1, verb[0]);
  assert.equal((await say('workflow-run', 'wait', 'j')).code, 0);
});

test('a gate, an approval and a missing capability exit with 3, and the run carries on after an answer', async () => {
  const { run, say } = project({
    'gate.json': graphOf({ key: 'g', kind: 'human-gate', prompt: 'Go?' }),
    'ask.json': graphOf(node('a', '')),
    'missing.json': graphOf({ key: 'a', kind: 'capability', capability: 'acme/none' }),
  });
  for (const name of ['gate', 'ask', 'missing'])
    assert.equal((await run(`${name}.json`, '--id', name)).code, 3, name);
  assert.equal((await say('workflow-run', 'wait', 'gate', '--exit-status')).code, 3);
  assert.match((await run('ask.json', '--id', 'gate')).stderr, /--id names a run of another workflow/);
  await say('workflow-run', 'complete-human-gate', 'gate', '--step-key', 'g', '--decision', 'approve');
  assert.equal((await run('gate.json', '--id', 'gate')).code, 0);
});

test('a module runs with its children and its undo, and names the step that failed', async () => {
  const { run, data, text } = project({
    'job.mjs': moduleOf(`import { writeFileSync } from 'node:fs';
      export const double = workflow({ name: 'double' }, (ctx, n) => n * 2);
      export default workflow({ name: 'main' }, async (ctx, n) => {
        await ctx.step('book', () => 1, { undo: () => writeFileSync('undone', 'yes') });
        return ctx.step('check', () => { if (n < 0) throw new Error('Negative.'); }).then(() => ctx.child('double', double, n));
      });`),
  });
  assert.equal((await data('workflow', 'run', 'job.mjs', '--input', '21')).output, 42);
  assert.equal((await data('workflow', 'run', 'job.mjs', '--input', '2', '--name', 'double')).output, 4);
  const { code, stderr } = await run('job.mjs', '--input=-1');
  assert.deepEqual([code, text('undone')], [1, 'yes']);
  assert.match(stderr, /Step check: Negative\./);
});

test('a file that cannot be run is wrong usage, with a fix', async () => {
  const { run, cwd } = project({
    'none.mjs': 'export const a = 1;',
    'broken.mjs': 'export (',
    'bad.yaml': 'name: Bad\nsteps: [{key: a}]',
  });
  symlinkSync(resolve('examples'), join(cwd, 'examples'));
  for (const [words, message] of [
    [['absent.mjs'], /no such file/],
    [['none.mjs'], /exports no workflow/],
    [['broken.mjs'], /Cannot import/],
    [['bad.yaml'], /kind/],
    [['examples/agent-loop.ts', '--input', '{"task":1}'], /does not fit the schema of the workflow "agent"/],
  ]) {
    const { code, stderr } = await run(...words);
    assert.equal(code, 2, stderr);
    assert.match(stderr, message);
  }
});

test('serve takes the runs that others create, and finishes its step at SIGTERM', async () => {
  const { start, say, data } = project({
    'job.mjs': moduleOf(`import { once } from 'node:events';
      export default workflow({ name: 'job' }, async (ctx) => {
        await ctx.step('slow', async () => { console.log('started'); await once(process, 'SIGTERM'); });
        await ctx.step('next', () => 1);
      });`),
  });
  const worker = start('serve', 'job.mjs');
  await until(() => worker.stderr.includes('Serving job'));
  await say('workflow-run', 'create', 'j', '--function', 'job');
  await until(() => worker.stdout.includes('started'));
  worker.child.kill('SIGTERM');
  assert.equal((await worker.finished).code, 0);
  const { steps, waitsFor } = await data('workflow-run', 'read', 'j');
  assert.deepEqual(
    steps.map(({ key, status }) => [key, status]),
    [['slow', 'succeeded']],
  );
  assert.match(waitsFor, /A worker that has the function "job"/);
});
