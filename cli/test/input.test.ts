import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createDispatcher, method, Type } from 'holon-runtime/protocol';
import { listenTcp } from 'holon-runtime/transport';
import { holon, note, run, runtimeWithGoal, scratchFolder } from '#testing';

const range = (length, make) => Array.from({ length }, (_, n) => make(n));

async function defining(t) {
  const { path } = await runtimeWithGoal(t);
  return async (yaml) => {
    const file = join(scratchFolder(), 'workflow.yaml');
    writeFileSync(file, yaml);
    const { stdout, stderr } = await holon(
      ['workflow-definition', 'create', '--file', file, '--db', path, '--json'],
      { env: { NODE_OPTIONS: '--max-old-space-size=256' } },
    );
    assert(stdout, stderr);
    return JSON.parse(stdout);
  };
}

test('large YAML is read within a small heap, or refused by its limit, and shared anchors are fine', async (t) => {
  const define = await defining(t);
  const withInput = (input) => `name: Y\nsteps:\n- key: a\n  kind: external\n  input:${input}\n`;
  const keys = await define(withInput(range(50_000, (n) => `\n    k${n}: 1`).join('')));
  assert.equal(Object.keys(keys.data.steps[0].input).length, 50_000);
  assert.equal((await define(withInput(` [${'1,'.repeat(195_000)}]`))).data.steps[0].input.length, 195_000);
  assert.match(
    (await define(withInput(` [${'1,'.repeat(900_000)}]`))).error.message,
    /limit is 400000 tokens/,
  );
  assert.match(
    (await define(withInput(` [&t ${'x'.repeat(1_500_000)}${', *t'.repeat(99)}]`))).error.message,
    /limit of 8 MiB/,
  );

  assert.match((await define(withInput(' &x [*x]'))).error.message, /inside its own anchor/);

  const shared = range(
    120,
    (n) => `- {key: s${n}, kind: external, retry: ${n ? '*r' : '&r {maxAttempts: 3}'}}`,
  );
  assert.equal((await define(`name: Y\nsteps:\n${shared.join('\n')}`)).data.steps[119].retry.maxAttempts, 3);
});

test('one mistake in a definition gives one fault, when it is stored', async (t) => {
  const define = await defining(t);
  const after = '{key: b, kind: external, dependsOn: [a], input: {$from: /steps/a/output}}';
  for (const [steps, path] of [
    [
      '{key: a, kind: capability, capability: process/exec, input: {argv: [sleep, 1]}}',
      '/steps/0/input/argv/1',
    ],
    ['{key: a, kind: capability, capabilty: fs/list}', '/steps/0/capabilty'],
    ['{key: a, kind: wait-timer, until: tomorrow}', '/steps/0/until'],
    [`{key: 1, kind: external}, ${after}`, '/steps/0/key'],
    [`{key: a, kind: external}, ${after.replace('[a]', 'a')}`, '/steps/1/dependsOn'],
    [`{key: a, kind: external}, ${after.replace('[a]', '[aa]')}`, '/steps/1/dependsOn'],
  ])
    assert.deepEqual(
      (await define(`name: Y\nsteps: [${steps}]`)).error?.issues.map((issue) => issue.path),
      [path],
      steps,
    );
});

test('the paging hint prints no control character, and a shell reads it back as it was', async (t) => {
  const { call, path } = await runtimeWithGoal(t);
  const name = "It's \u001b[2J\n\\";
  for (let n = 0; n < 2; n++)
    await call('workflow-definition/create', { name, steps: [{ key: 'a', kind: 'external' }] });
  const { stdout } = await holon([
    'workflow-definition',
    'list',
    '--name',
    name,
    '--limit',
    '1',
    '--db',
    path,
  ]);
  assert(!stdout.includes('\u001b'));
  const words = await run('bash', ['-c', `printf '%s\\0' ${stdout.split('or run: ')[1]}`]);
  assert(words.stdout.split('\0').includes(name));
});

test('a kind that no event can have is pointed out', async (t) => {
  const { call, path } = await runtimeWithGoal(t);
  await call('session-event/append', { goalId: 'g', events: [note(1)] });
  const list = (kind) => holon(['session-event', 'list', '--goal-id', 'g', '--kinds', kind, '--db', path]);
  assert.match((await list('tool_call')).stderr, /No event has the kind "tool_call".* tool-call,/);
  for (const kind of ['turn-status', 'acme.other']) assert.equal((await list(kind)).stderr, '');
});

test('schema with --connect is that server’s, reached as localhost on [::1]', async (t) => {
  const definition = (remoteScope) =>
    method({
      summary: 'Count.',
      effect: 'read',
      remoteScope,
      params: Type.Object({}),
      result: Type.Number(),
      example: {},
    });
  const methods = { 'acme/open': definition('remote-read-continuity'), 'acme/closed': definition() };
  const dispatcher = createDispatcher({
    name: 'acme',
    version: '2',
    methods,
    handlers: { 'acme/open': () => 1, 'acme/closed': () => 2 },
  });
  const listener = await listenTcp(dispatcher, { token: 'secret', bind: '[::1]:0', maxSessions: 3 });
  t.after(() => listener.close());
  const schema = async (...flags) => {
    const url = listener.url.replace('[::1]', 'localhost');
    const { stdout } = await holon(
      ['--connect', url, '--remote-token-env', 'TOKEN', 'schema', '--json', ...flags],
      { env: { TOKEN: 'secret' } },
    );
    return JSON.parse(stdout).data;
  };
  const { info, methods: described } = await schema();
  assert.deepEqual(
    [info.title, described.map(({ name }) => name).filter((name) => name.startsWith('acme'))],
    ['acme', ['acme/open']],
  );
  assert((await schema('--out', scratchFolder())).files.includes('acme/open.result.json'));
});

test('a command that works only on a database refuses --connect', async () => {
  for (const words of [
    ['config', 'show'],
    ['mcp', 'serve'],
    ['mcp', 'init', '--ide', 'claude'],
    ['service', 'status'],
    ['conformance', '--list'],
  ]) {
    const { code, stderr } = await holon([...words, '--connect', 'unix://nowhere'], { cwd: scratchFolder() });
    assert.deepEqual([code, stderr.includes('cannot take --connect')], [2, true], words.join(' '));
  }
});
