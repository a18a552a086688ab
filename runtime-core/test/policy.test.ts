import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { holon, runtimeWithGoal, scratchFolder } from '#testing';
import { fillArgv } from '../src/capabilities/command.ts';
import { judge } from '../src/execution/policy.ts';

const policy = (autonomy, rules = [], restrictions = []) => ({ autonomy, rules, restrictions });
const exec = { name: 'process/exec', effect: 'irreversible', trust: 'trusted-operator' };

function folderWith(files) {
  const folder = scratchFolder();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** Runs the CLI in a project, as a user with a home of their own. */
function machine(user, project) {
  const [home, cwd] = [folderWith(user), folderWith(project)];
  return async (args, env) =>
    JSON.parse((await holon(['--json', ...args], { cwd, env: { HOME: home, ...env } })).stdout);
}

test('rules override the posture, the strictest wins, and a stored policy can only tighten', () => {
  const [allow, deny] = [
    { decision: 'allow', capability: 'p*/*c' },
    { decision: 'deny', effect: 'irreversible' },
  ];
  const cases = [
    ['allow', exec, policy('ask', [allow])],
    ['ask', { ...exec, name: 'process/exec2' }, policy('ask', [allow])],
    ['deny', exec, policy('unrestricted', [allow, deny])],
    ['allow', { ...exec, claimed: true }, policy('ask', [allow, deny])],
    [
      'deny',
      { ...exec, effect: 'read-only', claimed: true },
      policy('ask', [
        { ...allow, decision: 'deny' },
        { decision: 'allow', effect: 'read-only' },
      ]),
    ],
    ['deny', exec, policy('ask', [deny], [{ decision: 'ask', capability: '*' }])],
    [
      'deny',
      { ...exec, effect: 'read-only', claimed: true },
      policy('ask', [{ ...deny, capability: exec.name }]),
    ],
    ['deny', exec, policy('unrestricted'), policy(null, [deny])],
    ['ask', exec, policy(null), policy('unrestricted', [allow])],
  ];
  for (const [verdict, ...args] of cases) assert.equal(judge(...args), verdict, JSON.stringify(args));
});

test('flags beat variables, which beat the project, which beats the user', async () => {
  const run = machine(
    { '.holon/config.toml': '\ufeffautonomy = "allow-all"\r\n\r\n' },
    { '.holon/config.toml': 'autonomy = "selective"' },
  );
  const autonomy = async (flags, env) =>
    (await run(['config', 'show', ...flags], env)).data.values.find(({ key }) => key === 'autonomy');
  const env = { HOLON_AUTONOMY: 'unrestricted' };
  assert.deepEqual(await autonomy(['--autonomy', 'ask'], env), {
    key: 'autonomy',
    value: 'ask',
    source: 'flag',
  });
  assert.equal((await autonomy([], env)).source, 'HOLON_AUTONOMY');
  assert.equal((await autonomy([])).value, 'selective');
});

test('a project can tighten, and can neither loosen nor vouch', async () => {
  const run = machine(
    {},
    {
      '.holon/config.toml':
        'autonomy = "unrestricted"\npolicy = "p.toml"\nsecrets.A.env = "A"\n[capabilities.x]\ncommand = ["true"]\neffect = "read-only"\ndryRunArgs = ["-n"]',
      '.holon/p.toml':
        'rules = [{ decision = "allow", capability = "*" }, { decision = "deny", capability = "peek" }]',
    },
  );
  const lenient = join(scratchFolder(), 'lenient.toml');
  await run(['initialize']);
  const request = async (tool, effect) =>
    (await run(['execution-approval', 'request', '--tool', tool, '--effect', effect])).data.status;
  assert.deepEqual(
    [
      await request('shell', 'reversible'),
      await request('peek', 'read-only'),
      await request('x', 'read-only'),
    ],
    ['pending', 'rejected', 'pending'],
  );
  writeFileSync(lenient, 'rules = []');
  assert.equal(
    (
      await run(['execution-approval', 'request', '--tool', 'peek', '--effect', 'read-only'], {
        HOLON_POLICY: lenient,
      })
    ).data.status,
    'rejected',
  );
  const { effect, supportsDryRun } = (await run(['capability-catalog', 'read', 'x'])).data;
  assert.deepEqual(
    [effect, supportsDryRun, (await run(['config', 'show'])).data.ignored.length],
    ['irreversible', false, 5],
  );
});

test('a bad file stops everything, and the error names the file and the key', async () => {
  const faults = [
    ['autonomy = "yolo"', 'autonomy'],
    ['autonomi = "ask"', 'autonomi'],
    ['secrets.A = {}', 'secrets.A'],
    ['notify.adapter = "webhook"', 'notify.url'],
    ['capabilities."fs/read".command = ["cat"]', 'capabilities.fs/read'],
    ['autonomy = ', ''],
  ];
  for (const [toml, key] of faults) {
    const { error } = await machine({ '.holon/config.toml': toml }, {})(['initialize']);
    assert.deepEqual(
      [error.kind, error.details.key, error.details.file.endsWith('config.toml')],
      ['invalid_params', key, true],
    );
  }
  const run = machine({}, { 'empty.toml': '', 'vague.toml': '[[rules]]\ndecision = "allow"' });
  for (const flags of [
    ['--policy', 'vague.toml'],
    ['--policy', 'missing.toml'],
    ['--policy', 'empty.toml'],
    ['--autonomy', 'yolo'],
  ]) {
    assert.equal((await run(['initialize', ...flags])).error.kind, 'invalid_params');
  }
});

test('placeholders fill arguments, and values stay values', () => {
  const template = ['git', 'log', '--max-count', '${count}', '--format=${format}', '${paths}'];
  assert.deepEqual(fillArgv(template, {}), ['git', 'log']);
  assert.deepEqual(fillArgv(template, { count: -1, format: '${count} $&', paths: ['a b', 'c'] }), [
    'git',
    'log',
    '--max-count',
    '-1',
    '--format=${count} $&',
    'a b',
    'c',
  ]);
  assert.deepEqual(fillArgv(template, { count: [] }), ['git', 'log']);
  assert.throws(() => fillArgv(template, { paths: '--output=x' }), { kind: 'invalid_params' });
});

test('discovery reads skills however they were saved, reports each bad file, and adds nothing twice', async (t) => {
  const skill = (name) => `---\nname: ${name}\ndescription: >\n  Two\n  lines\n---\n\nBody\n`;
  const parameters = [{ name: 'file', type: 'path-or-stdin', required: true }];
  const capabilities = [
    {
      id: 'count',
      implementation: { executionType: 'subprocess', executableName: 'wc', arguments: ['${file}'] },
      input: { parameters },
    },
  ];
  const location = folderWith({
    'a/SKILL.md': skill('plain'),
    'deep/b/SKILL.md': `\ufeff\r\n${skill('windows').replaceAll('\n', '\r\n')}`,
    'c/SKILL.md': '# No front matter',
    'd/SKILL.md': '---\nname: [oops\n---',
    'e/SKILL.md': '---\nname: nameless\n---',
    'words.json': JSON.stringify({
      skillFormat: 'elegy-skill-definition',
      skillVersion: 2,
      identity: { name: 'words' },
      capabilities,
    }),
    'old.json': JSON.stringify({ skillFormat: 'elegy-skill-definition', skillVersion: 1 }),
    'package.json': '{}',
  });
  const { call } = await runtimeWithGoal(t);
  for (let round = 0; round < 2; round++) {
    const { discovered, problems } = await call('skill-source/register', {
      kind: 'directory',
      location,
      discover: true,
    });
    assert.deepEqual(
      [discovered, problems.map(({ path }) => path.slice(location.length + 1))],
      [4, ['d/SKILL.md', 'e/SKILL.md', 'old.json']],
    );
  }
  const { items } = await call('skill-definition/list');
  assert.deepEqual(
    items.map(({ name, description, instructions }) => [name, description, instructions]),
    [
      ['plain', 'Two lines', 'Body'],
      ['c', 'No front matter', '# No front matter'],
      ['windows', 'Two lines', 'Body'],
      ['words', null, null],
    ],
  );
  assert.deepEqual((await call('capability-catalog/read', { id: 'count' })).inputSchema.required, ['file']);
});

test('a skill loads as it does in Claude Code, and a search that stops short says so', async (t) => {
  const location = folderWith({
    'colon/SKILL.md':
      '---\nname: colon\ndescription: Tidy a changelog. Use when: a release\n  is near.\nargument-hint: [a] [b]\n---\nSort.',
    'unnamed/SKILL.md': '---\ndescription: "Quoted: fine"\npaths: **/*.ts\n---\nGo.',
    'z/2/3/4/5/SKILL.md': '---\nname: deep\ndescription: Too deep.\n---',
  });
  const { call } = await runtimeWithGoal(t);
  const { problems } = await call('skill-source/register', { kind: 'directory', location, discover: true });
  assert.deepEqual(
    (await call('skill-definition/list')).items.map(({ name, description }) => [name, description]),
    [
      ['colon', 'Tidy a changelog. Use when: a release is near.'],
      ['unnamed', 'Quoted: fine'],
    ],
  );
  assert.deepEqual(
    problems.map(({ path, message }) => [path.slice(location.length), /stops 5 levels/.test(message)]),
    [['/z/2/3/4/5', true]],
  );
});
