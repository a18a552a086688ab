import assert from 'node:assert/strict';

import { test } from 'node:test';
import { folderWith, runtimeWithGoal } from '#testing';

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
